// A turn from start to end: injection before a step, capture after the last, then compaction.

import { Refusal } from './child.js'
import { record } from './installation.js'
import { SOURCE, about, eventsOf, isHuman, isSubagent, routeOf, textOf } from './session.js'

const STEP_MS = 3000
const COMPACT_MS = 120_000
const MAX_FETCHED = 32
const FILE_TOOLS = ['read', 'write', 'edit']

export function followTurns(ctx, child) {
  const isHeadless = () => Boolean(ctx.get('headlessStartup'))
  const states = new WeakMap()
  const stateOf = (session) => {
    if (!states.has(session)) states.set(session, { fetched: [], files: [] })
    return states.get(session)
  }
  // A throw in a listener would fail the user's turn.
  const safely = async (session, work, { subagents = false } = {}) => {
    try {
      if (isSubagent(session) && !subagents) return
      if (session.header.cwd) return await work(stateOf(session))
    } catch (error) {
      if (!(error instanceof Refusal)) record(error)
    }
  }

  ctx.on('agent/pre-step', async ({ agent, turn }, next) => {
    const decision = await next()
    if (decision.kind !== 'enter') return decision
    const step = async (state) => {
      // A subagent gets only what comes with files.
      const subagent = isSubagent(agent.session)
      const typed = subagent ? [] : decision.messages.filter(isHuman)
      const prompts = typed.map(({ content }) => textOf(content))
      const files = state.files.splice(0)
      const log = summarize(agent.session)
      const compacted = !subagent && log.compaction !== (state.compaction ?? log.compaction)
      if (!prompts.length && !files.length && !compacted) return []
      state.compaction = log.compaction
      const route = routeOf(agent)
      const window = await measure(ctx, agent, route)
      const request = { ...about(agent.session), turn, prompts, files, log, route, window }
      const method = subagent ? 'subagent_step' : 'step'
      const { notices, compact, news } = await child.call(method, request, STEP_MS)
      // Elsewhere the entry notice's summary shows it. Standard output is for the answer.
      if (news && isHeadless()) console.error(news)
      state.compact ||= compact
      return notices.map(({ id, text, channel, summary }) => ({
        id,
        role: 'user',
        content: [{ type: 'text', text }],
        source: { kind: SOURCE, form: 'notice', summary, channel },
      }))
    }
    const added = await safely(agent.session, step, { subagents: true })
    return added?.length ? { ...decision, messages: [...decision.messages, ...added] } : decision
  })

  ctx.on('tools/result', ({ agent, name }, { content }) => {
    if (!agent || !name.startsWith('web_')) return
    safely(agent.session, (state) => {
      state.fetched = [...state.fetched, textOf(content)].slice(-MAX_FETCHED)
    })
  })

  // The next step brings what is known about these files, once for all of a step's calls.
  ctx.on('tools/result', ({ agent, name, arguments: given }) => {
    if (!agent || !FILE_TOOLS.includes(name) || typeof given?.file_path !== 'string') return
    safely(agent.session, (state) => state.files.push(given.file_path), { subagents: true })
  })

  ctx.on('session/event', (session, { type, data }) => {
    if (type !== 'turn/end' && type !== 'session/title') return
    safely(session, (state) => {
      const events = eventsOf(session)
      const titles = events
        .filter((event) => event.type === 'session/title')
        .map(({ time, data }) => ({ time, title: data.title }))
      if (type === 'session/title') return child.deliver('title', { ...about(session), titles })
      const messages = messagesOfTurn(events, data.turn)
      const ending = { turn: data.turn, reason: data.reason.kind, fetched: state.fetched.splice(0) }
      child.deliver('turn', { ...about(session), ...ending, messages, titles })
    })
  })

  // A headless DSH shuts its model down after the turn, so wait for the jobs that use it.
  ctx.on('agent/turn-stopping', async ({ agent }) => {
    if (!isHeadless()) return
    await safely(agent.session, () => child.call('finish', {}, STEP_MS))
  })

  // Only an idle agent can be compacted. Starting within this event makes a headless DSH wait.
  ctx.on('agent/status', ({ agent, status }) => {
    if (status !== 'idle') return
    safely(agent.session, async (state) => {
      if (!state.compact) return
      state.compact = false
      const service = ctx.get('agentPresets')?.serviceFor(agent, 'compaction')
      await (service ?? ctx.get('compaction'))
        ?.compactNow(agent, AbortSignal.timeout(COMPACT_MS))
        .catch((error) => error.code === 'cancelled' || Promise.reject(error))
    })
  })
}

/** The log's last compaction, and the notices of ours that came after it. */
function summarize(session) {
  let compaction = null
  let notices = []
  for (const { type, seq, data } of eventsOf(session)) {
    if (type === 'compaction/summary') [compaction, notices] = [seq, []]
    if (type === 'user/message' && data.source?.kind === SOURCE) {
      notices.push({ id: data.id, channel: data.source.channel })
    }
  }
  return { compaction, notices, parent: session.header.parentSession }
}

/** The context window in tokens. Memory is still injected where DSH cannot tell it. */
async function measure(ctx, agent, { provider, model }) {
  try {
    const { context, defaultMaxTokens } = await ctx.get('llm').resolveModelInfo(provider, model)
    return {
      size: context?.contextWindow,
      used: ctx.get('tokenMeter')?.measure(agent.session).totalTokens,
      reserve: agent.options.maxTokens ?? defaultMaxTokens,
    }
  } catch {
    return {}
  }
}

function messagesOfTurn(events, turn) {
  const start = events.findLastIndex(({ type, data }) => type === 'turn/start' && data.turn === turn)
  return events.slice(start + 1).flatMap(({ type, data }) => {
    if (type !== 'user/message' && type !== 'assistant/message') return []
    const { source, content } = data.message ?? data
    return [{ from: source.kind, model: source.model, text: textOf(content) }]
  })
}
