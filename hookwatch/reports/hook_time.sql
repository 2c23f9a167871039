WITH waits AS (
    SELECT *, ts + to_milliseconds(duration_ms) AS ended_at
    FROM hook_waits
    WHERE true
        AND ts >= $since
        AND session_id IN $sessions
), recorded AS (
    SELECT
        session_id, id, event_id, agent_id, event, tool_use_id, ts,
        command, outcome, exit_code, duration_ms, output, source, in_background
    FROM hook_runs
    WHERE true
        AND ts >= $since
        AND session_id IN $sessions
), linked AS (
    -- A run from a transcript has no event_id. It belongs to the wait during which it ended.
    SELECT run.* REPLACE (coalesce(run.event_id, CASE
        WHEN run.in_background IS NOT true AND run.ts < wait.ended_at + INTERVAL 1 SECOND
        THEN wait.event_id
    END) AS event_id)
    FROM recorded AS run
    ASOF LEFT JOIN waits AS wait ON wait.session_id = run.session_id AND wait.event = run.event
        AND coalesce(wait.tool_use_id, wait.agent_id, '')
            = coalesce(run.tool_use_id, run.agent_id, '')
        AND wait.ts <= run.ts
), runs AS (
    -- awaited is false for an async hook, which outlasts the wait for its event.
    SELECT
        run.*,
        coalesce(wait.ts, run.ts - to_milliseconds(run.duration_ms)) AS started_at,
        run.duration_ms IS NOT NULL AND run.in_background IS NOT true
            AND coalesce(run.duration_ms < wait.duration_ms + 200, run.source = 'transcript')
            AS awaited
    FROM linked AS run
    LEFT JOIN waits AS wait USING (session_id, event_id)
), unexplained AS (
    -- A wait that no timed run accounts for stands in for the run of a hook that left no trace.
    -- Its outcome is NULL.
    SELECT
        wait.session_id, wait.event_id, wait.agent_id, wait.event, wait.tool_use_id,
        wait.event_id AS id, wait.ts AS started_at, wait.ended_at AS ts,
        wait.duration_ms, wait.source, true AS awaited,
        -- The transcript lists all of a Stop's hooks, but gives no time for one that blocked.
        CASE WHEN wait.event = 'Stop' AND count(run.id) - count(run.duration_ms) = 1
            THEN any_value(run.command) FILTER (run.duration_ms IS NULL) END AS command
    FROM waits AS wait
    LEFT JOIN runs AS run USING (session_id, event_id)
    GROUP BY wait.session_id, wait.event_id, wait.agent_id, wait.event, wait.tool_use_id,
        wait.ts, wait.ended_at, wait.duration_ms, wait.source
    HAVING count(run.id) = 0
        OR wait.duration_ms > coalesce(max(run.duration_ms) FILTER (run.awaited), 0) + 400
), all_runs AS (
    SELECT
        run.*, project, tool_name,
        if(client = 'claude-code', coalesce(start_folder, project), NULL) AS folder,
        -- Groups the runs of one event. A run with neither an event nor a call is alone.
        coalesce(event_id, event || tool_use_id, id) AS firing
    FROM (FROM runs UNION ALL BY NAME FROM unexplained) AS run
    LEFT JOIN sessions USING (session_id)
    LEFT JOIN (
        SELECT session_id, tool_use_id, tool_name FROM tool_calls
        WHERE started_at >= $since - INTERVAL 1 DAY
    ) USING (session_id, tool_use_id)
), unnamed AS (
    -- For a run without a command: what is known that could pick its hook out of the settings.
    SELECT session_id, id, {
        folder: folder,
        event: event,
        tool_name: tool_name,
        in_background: in_background IS true,
        is_http: coalesce(outcome = 'error' AND exit_code NOT BETWEEN 1 AND 199, false),
        ruled_out: (
            SELECT list(DISTINCT other.command ORDER BY other.command)
            FROM all_runs AS other
            WHERE other.session_id = run.session_id AND other.firing = run.firing
                AND other.command IS NOT NULL
                AND (run.outcome IS NOT NULL OR other.duration_ms IS NOT NULL)
        )
    }::JSON::VARCHAR AS clues
    FROM all_runs AS run
    WHERE command IS NULL
), named AS (
    SELECT
        all_runs.* REPLACE (coalesce(command, if(len(hooks) = 1, hooks[1], NULL)) AS command),
        started_at + to_milliseconds(duration_ms) AS ended_at,
        if(len(hooks) > 1, hooks, NULL) AS candidates,
        coalesce(len(hooks) = 1, false) AS inferred
    FROM all_runs
    LEFT JOIN (
        FROM unnamed JOIN (VALUES $candidates) AS settings (clues, hooks) USING (clues)
    ) USING (session_id, id)
), hook_time AS (
    -- Hooks run in parallel, so each moment is charged once, to the hook that ended last. Of two
    -- that start together and take 3 s and 2 s, the first has a wait_ms of 3000 and the second 0.
    SELECT
        *,
        if(awaited, greatest(0, least(duration_ms, coalesce(
            epoch_ms(min(started_at) OVER ending_later) - epoch_ms(started_at), duration_ms
        ))), 0) AS wait_ms,
        -- A wait is not one more run if the same hook has an untimed run on that event.
        outcome IS NOT NULL OR NOT EXISTS (
            FROM named AS other
            WHERE other.session_id = named.session_id AND other.firing = named.firing
                AND other.duration_ms IS NULL AND other.command IS NOT DISTINCT FROM named.command
        ) AS is_run
    FROM named
    WINDOW ending_later AS (
        PARTITION BY session_id, agent_id, awaited
        ORDER BY ended_at DESC, started_at, id
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    )
)
