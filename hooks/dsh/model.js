// DSH's own model, lent to Python. These calls stay out of the session's log.

import { randomUUID } from 'node:crypto'
import { SOURCE } from './session.js'

export async function complete(ctx, { provider, model, system, messages, maxTokens, ms }) {
  const llm = ctx.get('llm')
  if (!llm) throw new Error('DSH has no model service at the moment')
  const sources = { user: { kind: SOURCE }, assistant: { kind: 'model', provider, model } }
  const { reasoning } = await llm.resolveModelInfo(provider, model)
  const options = {
    provider,
    model,
    system,
    maxTokens,
    signal: AbortSignal.timeout(ms),
    messages: messages.map(({ role, content }) => ({
      id: randomUUID(),
      role,
      content: [{ type: 'text', text: content }],
      source: sources[role],
    })),
  }
  // Thinking would use up the tokens and the time, but not every model can go without.
  const effort = ['off', 'low'].find(wanted => reasoning?.efforts.some(({ id }) => id === wanted))
  if (effort) options.reasoningEffort = effort
  const reply = { text: '' }
  for await (const chunk of llm.stream(options)) {
    if (chunk.type === 'text-delta') reply.text += chunk.text
    if (chunk.type === 'finish') reply.finish = chunk.reason
  }
  return reply
}
