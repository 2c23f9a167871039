// hookwatch's mod. It traces hooks, reports what no hook event shows, and delivers prompts.
//
// It is one file so that an upgrade can replace it atomically. It changes no event but a prompt of
// its own that went astray. Never hook `tool.call`: that breaks isolated agents.
import type { EngineInterface as Engine, Register } from 'claude-code'
import { PATHS } from './paths'

// Each flush starts a process, so during a turn they are few. The end of a turn flushes at once.
const FLUSH_MS = 5000
const ENDS_TURN = ['Stop', 'StopFailure', 'Interrupt']
const POLL_PAUSE_MS = 1000
// The daemon keeps a long poll open for up to 25 s, and answers a short one at once.
const LONG_TIMEOUT_MS = 30_000
const SHORT_TIMEOUT_MS = 300
// Claude Code counts a hook of its own among the hooks of these events.
const HAS_BUILT_IN_HOOK = /^PostToolUse:(Read|Edit|Write|Grep|Glob)$/

type Handler = {
  type: string
  command?: string
  args?: string[]
  url?: string
  prompt?: string
  server?: string
  tool?: string
  if?: string
  statusMessage?: string
  async?: boolean
  asyncRewake?: boolean
}
type Hooks = Record<string, { matcher?: string; hooks?: Handler[] }[] | undefined>
type Place = { session_id: string; cwd: string }
// PreToolUse has only the tool, its arguments and tool_use_id. Other events have their stdin.
type HookInput = Partial<Place> &
  Partial<Record<'agent_id' | 'tool_use_id' | 'file_path' | 'tool' | 'tool_name' | 'prompt', string>>
// Telemetry's summary of one event's hooks. `name` is such as `PreToolUse:Bash`.
type Summary = { at: number; event: string; name: string; hooks: number; successes: number }
// hookwatch_daemon/adapters/claude/mod_records.py reads these.
type Wait = HookInput & { kind: 'wait'; at: number; event: string; duration_ms: number }
type ModRecord =
  | Wait
  | { kind: 'decision'; at: number; tool_use_id: string; allowed: boolean }
  | { kind: 'limit'; at: number; period: string; used_percent: number; resets_at?: string }

let hooks: Hooks | undefined
let place: Place = { session_id: '', cwd: '' }
const ignore = () => undefined

// Settings

async function readHooks($: Engine): Promise<Hooks> {
  return (hooks = ((await $.settings.read({ key: 'hooks' })) ?? {}) as Hooks)
}

const handlersOf = (event: string) => (hooks?.[event] ?? []).flatMap(group => group.hooks ?? [])
const isWatched = (event: string) => handlersOf(event).some(one => one.command === PATHS.command)

const isAsync = (handler: Handler) => handler.async || handler.asyncRewake

// The mod is loaded in every project, but `install --scope local` watches only one.
const isInstalled = () => isWatched('SessionStart')

function matches(matcher: string | undefined, value: string): boolean {
  if (!matcher || matcher === '*' || !value) return true
  if (/^[\w|, -]+$/.test(matcher)) return matcher.split(/\s*[|,]\s*/).includes(value)
  try {
    return new RegExp(matcher).test(value)
  } catch {
    return false // A glob such as `*.py` is no regular expression, and never matches.
  }
}

// The name of the hook that the wrapper can't trace, if exactly one is sure to have been awaited.
function untracedHook({ event, name }: Summary): string | undefined {
  const [only, ...others] = (hooks?.[event] ?? [])
    .filter(group => matches(group.matcher, name.slice(event.length + 1)))
    .flatMap(group => group.hooks ?? [])
    .filter(handler => handler.type !== 'command' || handler.args)
  if (!only || others.length || only.if || isAsync(only)) return undefined
  if (only.type === 'command') return [only.command, ...(only.args ?? [])].join(' ')
  return only.url ?? only.prompt ?? `${only.server}/${only.tool}`
}

// Reporting. Records go to the shim in batches, so they are spooled like any event.

const queued = new Map<string, { place: Place; records: ModRecord[] }>()
let summaries: Summary[] = []

function report($: Engine, record: ModRecord, from = place): void {
  if (!isInstalled()) return
  const canWait = record.kind === 'wait' && !ENDS_TURN.includes(record.event)
  if (!queued.size || !canWait) $.clock.after(canWait ? FLUSH_MS : 0, () => flush($))
  const key = JSON.stringify(from)
  if (!queued.has(key)) queued.set(key, { place: from, records: [] })
  queued.get(key)?.records.push(record)
}

function withDetails(wait: Wait): object {
  const handlers = handlersOf(wait.event)
  const labelled = handlers.filter(handler => handler.statusMessage)
  const fromSettings = {
    background: handlers.filter(isAsync).map(handler => handler.command),
    labels: Object.fromEntries(labelled.map(handler => [handler.statusMessage, handler.command])),
  }
  const tool = wait.tool ?? wait.tool_name
  const summary = summaries.findLast(
    ({ at, event, name }) =>
      event === wait.event &&
      at >= wait.at &&
      at <= wait.at + wait.duration_ms &&
      (!tool || name === `${event}:${tool}`),
  )
  if (!summary) return { ...wait, ...fromSettings }
  const builtIn = Number(HAS_BUILT_IN_HOOK.test(summary.name))
  const counts = { hooks: summary.hooks - builtIn, successes: summary.successes - builtIn }
  return { ...wait, ...fromSettings, ...counts, untraced: untracedHook(summary) }
}

async function flush($: Engine): Promise<void> {
  const batches = [...queued.values()]
  queued.clear()
  try {
    for (const batch of batches) {
      const records = batch.records.map(item => (item.kind === 'wait' ? withDetails(item) : item))
      const stdin = JSON.stringify({ hook_event_name: 'HookwatchMod', ...batch.place, records })
      const env = { CLAUDE_PROJECT_DIR: await $.session.root() }
      await $.process.run([PATHS.shim], { stdin, env, cwd: '/' })
    }
  } catch {
    // The home was deleted.
  }
  summaries = summaries.slice(-100)
}

// Tracing. If the prefix names a program that can't start, no shell hook or Bash call can either.
// So it is set only while hooks run, and only after checking the wrapper.

let running = 0
let wrapperHasStarted = false

// It can exist and not start: it may have lost its mode, or be built for another processor.
async function wrapperWorks($: Engine): Promise<boolean> {
  if (!(await $.fs.exists(PATHS.wrapper))) return false
  if (wrapperHasStarted) return true
  const trial = await $.process.run([PATHS.wrapper, 'true'], { stdin: '', cwd: '/' }).catch(ignore)
  return (wrapperHasStarted = trial?.exitCode === 0)
}

async function setPrefix($: Engine): Promise<void> {
  const wasRunning = running > 0
  const [prefix, wanted] = await Promise.all([
    $.env.get('CLAUDE_CODE_SHELL_PREFIX'),
    wasRunning && isInstalled() && wrapperWorks($),
  ])
  const isUsersOwn = prefix && prefix !== PATHS.wrapper
  // If an event began or ended meanwhile, it has queued an update of its own.
  if (isUsersOwn || wanted === Boolean(prefix) || wasRunning !== running > 0) return
  await $.env.set('CLAUDE_CODE_SHELL_PREFIX', wanted ? PATHS.wrapper : undefined)
}

// One change at a time: an event that ends must not unset the prefix for one that has just begun.
let prefixUpdated: Promise<void> = Promise.resolve()
function updatePrefix($: Engine): Promise<void> {
  return (prefixUpdated = prefixUpdated.then(() => setPrefix($)).catch(ignore))
}

// Delivering prompts: see hookwatch_daemon/control/messages.py.

async function post($: Engine, route: string, body: object, timeoutMs = LONG_TIMEOUT_MS) {
  const response = await $.http.fetch(`http://hookwatch/v1${route}`, {
    method: 'POST',
    body: JSON.stringify(body),
    socketPath: PATHS.socket,
    timeoutMs,
  })
  if (!response.ok) throw new Error(response.text)
  return JSON.parse(response.text)
}

const submitted = new Set<{ sessionId: string; text: string }>()
const OTHER_SESSION = 'hookwatch sent this to a session that has been cleared or left since.'

// A submitted prompt can wait in Claude Code's queue behind a `/clear`, and can't be withdrawn.
function isForAnotherSession({ session_id, prompt }: HookInput): boolean {
  const message = [...submitted].find(({ text }) => text.trim() === prompt?.trim())
  return message !== undefined && message.sessionId !== session_id
}

async function submit($: Engine, sessionId: string, text: string): Promise<string | undefined> {
  if ((await $.session.id()) !== sessionId) return OTHER_SESSION
  const message = { sessionId, text }
  submitted.add(message)
  try {
    return (await $.prompt.submit({ text, asUser: true, wait: false })).drop
  } finally {
    submitted.delete(message)
  }
}

async function deliver($: Engine, sessionId: string, id: string): Promise<void> {
  const { text } = await post($, `/mod/messages/${id}/claim`, {})
  const refusal = await submit($, sessionId, text).catch(String)
  await post($, `/mod/messages/${id}/result`, { refusal })
}

// A headless run can't exit while a request is open, so it makes only short polls.
let isInteractive = false
let polled: { session_id: string } | undefined

async function poll($: Engine, session: { session_id: string }): Promise<void> {
  if (session !== polled) return
  const long = isInteractive
  const timeoutMs = long ? LONG_TIMEOUT_MS : SHORT_TIMEOUT_MS
  const answer =
    isInstalled() && (await post($, '/mod/poll', { ...session, long }, timeoutMs).catch(ignore))
  if (answer?.id) deliver($, session.session_id, answer.id).catch(ignore)
  $.clock.after(answer && long ? 0 : POLL_PAUSE_MS, () => poll($, session))
}

function enterSession($: Engine, session_id: string, cwd: string): void {
  place = { session_id, cwd }
  if (session_id === polled?.session_id) return
  const session = (polled = { session_id })
  $.clock.after(0, () => poll($, session))
}

export const register: Register = on => {
  on('session.start', async ($, e, next) => {
    isInteractive = e.isInteractive
    await readHooks($).catch(ignore)
    enterSession($, await $.session.id(), e.cwd)
    return next(e)
  })

  on('classic.*', async ($, e, next) => {
    const event = next.event.slice('classic.'.length)
    // On PreToolUse the other keys are the tool's arguments, which can have any name.
    const input: HookInput = event === 'PreToolUse' ? { tool: (e as HookInput).tool } : { ...e }
    const { session_id, cwd, agent_id, file_path, tool, tool_name } = input
    if (event === 'UserPromptSubmit' && isForAnotherSession(input)) return { block: OTHER_SESSION }
    if (!hooks || event === 'UserPromptSubmit') await readHooks($).catch(ignore)
    if (session_id && cwd && !agent_id && event !== 'SessionEnd') enterSession($, session_id, cwd)
    const from = session_id && cwd ? { session_id, cwd } : place
    running++
    await updatePrefix($)
    const at = Date.now()
    try {
      return await next(e)
    } finally {
      const duration_ms = Date.now() - at
      const { tool_use_id } = e as HookInput
      const ids = { agent_id, tool_use_id, file_path, tool, tool_name }
      if (isWatched(event)) report($, { kind: 'wait', at, event, duration_ms, ...ids }, from)
      running--
      const unset = updatePrefix($)
      // After a tool, another event comes before any command, so the agent need not wait for this.
      if (!event.startsWith('PostTool')) await unset
    }
  })

  // Only the fields named here are read: a record also has the account's id and email.
  on('telemetry.log', { to: 'collector', event: 'hook_execution_complete' }, ($, e, next) => {
    const { hook_event, hook_name, num_hooks, num_success } = e.attributes
    if (isInstalled())
      summaries.push({
        at: Date.parse(e.loggedAt),
        event: String(hook_event),
        name: String(hook_name),
        hooks: Number(num_hooks),
        successes: Number(num_success),
      })
    return next(e)
  })

  const attributes = { source: /^user_(temporary|permanent|reject)$/ }
  on('telemetry.log', { to: 'collector', event: 'tool_decision', attributes }, ($, e, next) => {
    const { decision, tool_use_id } = e.attributes
    const answer = { tool_use_id: String(tool_use_id), allowed: decision === 'accept' }
    report($, { kind: 'decision', at: Date.parse(e.loggedAt), ...answer })
    return next(e)
  })

  on('session.measure', ($, e, next) => {
    for (const { kind: period, percentUsed: used_percent, resetsAt: resets_at } of e.rateLimits)
      report($, { kind: 'limit', at: Date.now(), period, used_percent, resets_at })
    return next(e)
  })

  on('session.end', async ($, e, next) => {
    polled = undefined
    if (e.reason === 'unload') hooks = {}
    await Promise.all([flush($), updatePrefix($)])
    return next(e)
  })
}
