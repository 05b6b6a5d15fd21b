// Reading DSH's sessions, in the shapes of each of its versions.

export const SOURCE = 'plugin:gitmem'

export const eventsOf = (session) => session.snapshotEvents?.() ?? session.events

// Not `parentSession`: a fork has that too.
export const isSubagent = ({ header }) => header.origin === 'subagent' || header.delegationDepth > 0

export const isHuman = (message) => message.source?.kind === 'user'

export function textOf(content) {
  return content.flatMap((block) => (block.type === 'text' ? [block.text] : [])).join('\n')
}

/** The session and folder of a request. One DSH serves many projects, so never `process.cwd()`. */
export function about(session) {
  return { session: session.header.id, cwd: session.header.cwd }
}

/** The provider and model of the agent's last request, else those it was made with. */
export function routeOf(agent) {
  const { provider, model } = agent.session.requestContext?.() ?? agent.options
  return { provider, model }
}
