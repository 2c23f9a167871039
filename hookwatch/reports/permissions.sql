-- Time spent waiting for you, grouped by the allow rules that would have avoided the prompt.
-- The rules are the ones that Claude Code offered, or else narrow ones made from the input.
-- saved_ms is the wait that they would have saved. It is NULL if a prompt was ever denied.
WITH prompts AS (
    SELECT
        kind, tool_name, outcome, wait_ms,
        input ->> 'command' AS command,
        parse_dirpath(coalesce(input ->> 'file_path', input ->> 'notebook_path')) AS folder,
        input ->> 'url' AS url,
        flatten([
            suggestion.rules
            FOR suggestion IN from_json(suggestions, json_array({
                type: 'VARCHAR',
                behavior: 'VARCHAR',
                rules: [{toolName: 'VARCHAR', ruleContent: 'VARCHAR'}]
            }))
            IF suggestion.type = 'addRules' AND suggestion.behavior = 'allow'
        ]) AS offered
    FROM permissions
    WHERE true
        AND asked_at >= $since
        AND session_id IN $sessions
), ruled AS (
    SELECT *, CASE
        WHEN kind <> 'permission' THEN NULL
        WHEN len(offered) > 0 THEN
            [rule.toolName || coalesce('(' || rule.ruleContent || ')', '') FOR rule IN offered]
        WHEN tool_name IN ('Bash', 'PowerShell') THEN
            -- In a rule, a star would match anything. Claude Code checks each part of a compound
            -- command, and each redirection, separately, so one rule for the whole wouldn't match.
            CASE WHEN regexp_full_match(command, '[^*\n;&|<>\x60()]+') AND length(command) <= 200
                THEN [tool_name || '(' || command || ')'] END
        WHEN tool_name IN ('Read', 'Edit', 'MultiEdit', 'Write', 'NotebookEdit') THEN
            CASE WHEN folder LIKE '/_%'
                THEN [if(tool_name = 'Read', 'Read', 'Edit') || '(/' || folder || '/**)'] END
        WHEN tool_name = 'WebFetch' THEN
            CASE WHEN url LIKE '%://_%' THEN
                ['WebFetch(domain:' || regexp_extract(url, '://(?:[^/@]*@)?([^/:?#]*)', 1) || ')']
            END
        WHEN tool_name LIKE 'mcp%' OR tool_name = 'WebSearch' THEN [tool_name]
    END AS allow_rules
    FROM prompts
)
SELECT
    nullif(array_to_string(list_sort(list_distinct(list(tool_name))), ', '), '') AS tool_name,
    kind,
    allow_rules,
    count(*) AS prompts,
    count(*) FILTER (outcome = 'allowed') AS allowed,
    count(*) FILTER (outcome = 'denied') AS denied,
    sum(wait_ms)::BIGINT AS wait_ms,
    CASE WHEN allow_rules IS NOT NULL AND denied = 0
        THEN sum(wait_ms) FILTER (outcome = 'allowed')::BIGINT END AS saved_ms
FROM ruled
GROUP BY kind, allow_rules, if(allow_rules IS NULL, ruled.tool_name, NULL)
ORDER BY wait_ms DESC NULLS LAST, prompts DESC, kind, allow_rules, tool_name
