// gitmem's plugin for OpenCode. It turns events into calls of `gitmem hook opencode`, and puts the
// replies into the history. `gitmem install opencode` copies it, and writes gitmem.json beside it.
import { execFile } from 'node:child_process'
import { readFile } from 'node:fs/promises'

// A hook keeps its own, shorter deadline. This one is for a process or a request that is stuck.
const DEADLINE_MS = 30_000
const FILE_TOOLS = new Set(['read', 'edit', 'write', 'apply_patch'])
const WEB_TOOLS = new Set(['webfetch', 'websearch'])

/** The reply of one hook process. */
function runHook([program, ...args], payload) {
  const options = { timeout: DEADLINE_MS, killSignal: 'SIGKILL', windowsHide: true, maxBuffer: 16 << 20 }
  return new Promise((resolve, reject) => {
    const child = execFile(program, args, options, (error, out) => (error ? reject(error) : resolve(out)))
    child.stdin.on('error', () => {}) // the process has ended, which the callback reports
    child.stdin.end(JSON.stringify(payload))
  }).then((out) => JSON.parse(out || '{}'))
}

/** The data of one request to OpenCode. */
async function dataOf(request) {
  let timer
  const late = new Promise((_, reject) => {
    timer = setTimeout(reject, DEADLINE_MS, new Error('OpenCode did not answer.'))
  })
  const { data, error } = await Promise.race([request, late]).finally(() => clearTimeout(timer))
  if (error) throw new Error(JSON.stringify(error))
  return data
}

const typedText = (parts) =>
  parts.filter((part) => part.type === 'text' && !part.synthetic && !part.ignored).map((part) => part.text).join('\n')

/**
 * A part that is saved with its message, so that every later request repeats it unchanged.
 * It is saved as ignored, or the request for a title would get it too.
 */
function memoryPart(parts, kind, text) {
  const { id, sessionID, messageID } = parts.reduce((a, b) => (a.id > b.id ? a : b))
  // Parts are ordered by id.
  return { id: `${id}z`, sessionID, messageID, type: 'text', text, synthetic: true, ignored: true, metadata: { gitmem: kind } }
}

/** The keys of a Stop payload, given the messages from a prompt up to the next one. */
function outcome(messages) {
  const replies = messages.filter(({ info }) => info.role === 'assistant' && info.summary !== true)
  const { info, parts = [] } = replies.at(-1) ?? {}
  const isFinal = info?.time.completed && !info.error && !parts.some((part) => part.type === 'tool')
  const fetches = replies.flatMap((reply) => reply.parts).filter((part) => WEB_TOOLS.has(part.tool))
  return {
    last_assistant_message: isFinal ? typedText(parts) : '',
    model: info?.modelID,
    fetched_pages: fetches.map((part) => part.state.output),
  }
}

/** One of OpenCode's sessions. A subagent has its own. */
class Session {
  /** Why SessionStart is due before the next prompt, or "". */
  startCause = 'startup'
  /** The /command whose expansion is the next prompt. */
  command = ''
  /** What every payload says of the session: its title, and the model's context in tokens. */
  facts = {}
  /** The entry block's part after the last compaction. */
  entry
  #hasStarted = false
  #openTurns = []
  #work = Promise.resolve()
  #parent

  constructor(id, host) {
    this.id = id
    this.host = host
  }

  /** Run `step` after this session's earlier steps. The promise never rejects. */
  next(step = () => {}) {
    this.#work = this.#work.then(step).catch(this.host.report)
    return this.#work
  }

  async onPrompt({ message, parts }) {
    const prompt = this.command || typedText(parts)
    this.command = ''
    if (!prompt || (await this.#parentID())) return
    this.#hasStarted = true
    if (this.startCause) {
      const entry = await this.#hook('SessionStart', { source: this.startCause })
      this.startCause = ''
      // A fork, or a session that was partly undone, may still have the block.
      const hasEntry = (each) => each.parts.some((part) => part.metadata?.gitmem === 'entry')
      if (entry && !(await this.#messages()).some(hasEntry)) parts.push(memoryPart(parts, 'entry', entry))
    }
    this.#openTurns.push(message.id)
    const recalled = await this.#hook('UserPromptSubmit', { prompt, turn_id: message.id })
    if (recalled) parts.push(memoryPart(parts, 'recall', recalled))
  }

  async onFile(tool_name, tool_input, result) {
    const parent = await this.#parentID()
    const agent = parent ? { session_id: parent, agent_id: this.id } : {}
    const notes = await this.#hook('PostToolUse', { tool_name, tool_input, ...agent })
    if (notes) result.output += `\n\n${notes}`
  }

  /** The turn may go on without a prompt, so the entry block joins the compaction's own message. */
  async onCompacted() {
    if (await this.#parentID()) return
    const entry = await this.#hook('SessionStart', { source: 'compact' })
    if (!entry) return
    const { parts } = (await this.#messages()).findLast((each) => each.parts.some((part) => part.type === 'compaction'))
    const body = (this.entry = memoryPart(parts, 'entry', entry))
    // The client that plugins get has no method for this route.
    const { _client: http } = this.host.client
    await dataOf(http.patch({ url: `/session/${this.id}/message/${body.messageID}/part/${body.id}`, body }))
  }

  /** Several turns end here if the user sent prompts while the agent was working. */
  async onIdle() {
    const turns = this.#openTurns.splice(0)
    if (turns.length === 0) return
    const messages = await this.#messages()
    const starts = turns.map((id) => messages.findIndex(({ info }) => info.id === id)).filter((at) => at >= 0)
    for (const [number, at] of starts.entries()) {
      const ended = outcome(messages.slice(at, starts[number + 1]))
      await this.#hook('Stop', { turn_id: messages[at].info.id, ...ended })
    }
  }

  async onEnd() {
    if (!this.#hasStarted) return
    await this.onIdle()
    await this.#hook('SessionEnd', {})
  }

  /** Send an event to gitmem, and return the text for the model. */
  async #hook(hook_event_name, fields) {
    const { installation, directory, tell } = this.host
    const payload = { hook_event_name, session_id: this.id, cwd: directory, ...this.facts, ...fields }
    const reply = await runHook(installation.hook, payload)
    if (reply.systemMessage) tell(reply.systemMessage)
    return reply.hookSpecificOutput?.additionalContext
  }

  async #parentID() {
    this.#parent ??= (await dataOf(this.host.client.session.get({ path: { id: this.id } }))).parentID ?? ''
    return this.#parent
  }

  #messages() {
    return dataOf(this.host.client.session.messages({ path: { id: this.id } }))
  }
}

export async function gitmem({ client, directory }) {
  const installation = JSON.parse(await readFile(new URL('gitmem.json', import.meta.url), 'utf8'))
  const tell = (message) => dataOf(client.tui.showToast({ body: { message, variant: 'warning', duration: 15_000 } })).catch(() => {})
  let hasFailed = false
  const report = (error) => {
    if (!hasFailed) tell(`gitmem is not working. Run \`gitmem doctor\`. ${error.message}`)
    hasFailed = true
  }
  const sessions = new Map()
  const session = (id) => {
    if (!sessions.has(id)) sessions.set(id, new Session(id, { client, directory, installation, tell, report }))
    return sessions.get(id)
  }
  const queue = (id, step) => session(id).next(() => step(session(id)))

  const handlers = {
    config(config) {
      config.mcp ??= {}
      config.mcp.gitmem = { type: 'local', command: installation.mcp, ...config.mcp.gitmem }
    },
    'command.execute.before'({ sessionID, command, arguments: words }) {
      session(sessionID).command = `/${command} ${words}`.trim()
    },
    'chat.message': ({ sessionID }, output) => queue(sessionID, (it) => it.onPrompt(output)),
    'chat.params'({ sessionID, agent, model }) {
      if (agent !== 'title' && agent !== 'compaction') session(sessionID).facts.context_window_size = model.limit.context
    },
    // Runs before each of the agent's requests, and not before the one for a title.
    async 'experimental.chat.messages.transform'(_, { messages }) {
      const current = sessions.get(messages[0]?.info.sessionID)
      await current?.next()
      for (const [at, message] of messages.entries()) {
        const entry = current?.entry
        // These messages may have been loaded before the entry block was saved.
        const isMissing = entry?.messageID === message.info.id && !message.parts.some(({ id }) => id === entry.id)
        const parts = isMissing ? [...message.parts, entry] : message.parts
        // A copy, since the request for a title may still be reading the original.
        messages[at] = { ...message, parts: parts.map((part) => (part.metadata?.gitmem ? { ...part, ignored: false } : part)) }
      }
    },
    async 'tool.execute.after'({ sessionID, tool, args }, result) {
      if (!FILE_TOOLS.has(tool)) return
      const { filePath, patchText } = args // and not the whole file that is written
      await queue(sessionID, (it) => it.onFile(tool, { filePath, patchText }, result))
    },
    event({ event: { type, properties } }) {
      const { sessionID, info } = properties
      if (type === 'session.idle') queue(sessionID, (it) => it.onIdle())
      if (type === 'session.compacted') queue(sessionID, (it) => it.onCompacted())
      // /undo removes messages, and with them the memories that they brought.
      if (type === 'message.removed') session(sessionID).startCause = 'compact'
      if (type === 'session.updated') session(info.id).facts.session_title = info.title
      if (type === 'session.deleted') sessions.delete(info.id)
      if (type === 'message.updated' && info.tokens?.total) {
        session(info.sessionID).facts.context_tokens = info.summary ? 0 : info.tokens.total
      }
    },
    // OpenCode does not wait for `event`, so a turn's capture would be lost at exit.
    dispose: () => Promise.all([...sessions.keys()].map((id) => queue(id, (it) => it.onEnd()))),
  }
  // An exception in a handler would end the user's turn.
  const guarded = (handler) => (...args) => new Promise((resolve) => resolve(handler(...args))).catch(report)
  return Object.fromEntries(Object.entries(handlers).map(([name, handler]) => [name, guarded(handler)]))
}
