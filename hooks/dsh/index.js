// gitmem in DeepSeek Harness. This side only carries events to `gitmem.harness.dsh`, a Python
// child, and its answers back. It imports nothing from DSH, so one copy serves every version.

import { setTimeout as sleep } from 'node:timers/promises'
import { Child } from './child.js'
import { readInstallation, record } from './installation.js'
import { complete } from './model.js'
import { serveRoutes } from './routes.js'
import { offerCommand, offerTools } from './tools.js'
import { followTurns } from './turns.js'

const BOOT_WAIT_MS = 2000

export const name = 'gitmem'
export const inject = ['agents', 'tools']

export async function apply(ctx, config) {
  // A throw here would keep DSH from starting.
  try {
    await start(ctx, config)
  } catch (error) {
    record(error)
  }
}

async function start(ctx, config) {
  const installation = readInstallation()
  const setTools = offerTools(ctx, (...request) => child.call(...request))
  const child = new Child({
    command: installation.command,
    hello: { config: config ?? {}, plugin: installation.folder },
    onHello: ({ tools }) => setTools(tools),
    serve: {
      complete: (request) => complete(ctx, request),
      variable: ({ name }) => process.env[name] ?? '',
    },
  })
  ctx.effect(() => () => child.close())
  // The saved table stands in until the child has sent the current one.
  setTools(installation.tools)
  followTurns(ctx, child)
  ctx.inject(['commands'], (scope) => offerCommand(scope, child))
  ctx.inject(['webServer'], (scope) => serveRoutes(scope, child))
  await Promise.race([child.start(), sleep(BOOT_WAIT_MS, null, { ref: false })])
}
