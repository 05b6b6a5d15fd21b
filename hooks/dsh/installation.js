// What `gitmem install dsh` noted beside the plugin, and the log that `gitmem status` shows.

import { appendFileSync, mkdirSync, readFileSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'

const folder = dirname(fileURLToPath(import.meta.url))
const REPEAT_MS = 3600_000
const recorded = new Map()
// The plugin lies in $DSH_HOME/profiles/node_modules/gitmem.
let home = process.env.GITMEM_HOME || resolve(folder, '../../..')

export function readInstallation() {
  const saved = JSON.parse(readFileSync(join(folder, 'installation.json'), 'utf8'))
  home = saved.home ?? home
  const command = [saved.python, '-E', '-P', '-Xutf8', '-m', 'gitmem.harness.dsh', home]
  return { folder, command, tools: saved.tools }
}

/** Log a failure that Python cannot, in the form of `gitmem.home.failures`. Never throws. */
export function record(error) {
  const message = String(error?.message ?? error).slice(0, 500)
  const now = Date.now()
  if (now - (recorded.get(message) ?? 0) < REPEAT_MS) return
  recorded.set(message, now)
  try {
    mkdirSync(join(home, 'gitmem'), { recursive: true, mode: 0o700 })
    const line = JSON.stringify({ time: now / 1000, where: 'dsh', message })
    appendFileSync(join(home, 'gitmem', 'gitmem.log'), `${line}\n`)
  } catch {
    console.error(`gitmem: ${message}`)
  }
}
