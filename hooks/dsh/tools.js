// What the agent and the user can call: the memory_* tools, and the /memory command.

import { record } from './installation.js'
import { about, routeOf } from './session.js'

const CALL_MS = 60_000
const TEXT = { schema: { type: 'string' }, render: (_, text) => [{ type: 'text', text }] }

/** Returns a function that replaces the registered tools with a new table. */
export function offerTools(ctx, call) {
  let current = ''
  let disposers = []
  const register = ({ name, description, parameters }) => {
    const execute = (args, { agent }) => {
      const request = { ...about(agent.session), route: routeOf(agent), name, arguments: args }
      return call('tool', request, CALL_MS)
    }
    try {
      return [ctx.tools.register({ name, description, parameters, output: TEXT, execute })]
    } catch (error) {
      record(`DSH refused the tool ${name} (${error.message}). Run \`gitmem doctor\`.`)
      return []
    }
  }
  return (tools) => {
    if (JSON.stringify(tools) === current) return
    current = JSON.stringify(tools)
    for (const dispose of disposers) dispose()
    disposers = tools.flatMap(register)
  }
}

export function offerCommand(ctx, child) {
  const handler = ({ agent, rawInput }) =>
    child.call('command', { ...about(agent.session), line: rawInput }, CALL_MS).then(
      (text) => ({ kind: 'success', text }),
      (error) => ({ kind: 'error', text: error.message }),
    )
  try {
    ctx.commands.register({
      name: 'memory',
      description: 'See what was remembered or recalled, or take the last change back',
      input: { hint: 'log [topic] | why [prompt] | undo' },
      handler,
    })
  } catch (error) {
    record(`DSH refused the command /memory (${error.message}).`)
  }
}
