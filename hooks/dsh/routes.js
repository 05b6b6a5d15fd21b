// The web profile's routes: what client.js calls, and /memory-db-admin, which leads to the page.

import { readFile } from 'node:fs/promises'
import { json } from 'node:stream/consumers'
import { carriesKey, hasLogin, key, rejection } from './guard.js'
import { record } from './installation.js'

const CALL_MS = 30_000
const MAX_BODY_BYTES = 4096
const ACTIONS = new Set(['panel', 'switch', 'page'])
const HEADERS = {
  'cache-control': 'no-store',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
  'x-frame-options': 'DENY',
}

export function serveRoutes(ctx, child) {
  const route = (kind, path, method, answer) => {
    const handler = async (request, response) => {
      const reply = (status, body, headers = { 'content-type': 'application/json' }) =>
        response.writeHead(status, { ...HEADERS, ...headers }).end(body)
      const fail = (status, error) => reply(status, JSON.stringify({ error }))
      try {
        const refused = await rejection(ctx, request)
        if (refused) return fail(refused, "Open this from DSH's own page, on DSH's machine.")
        if (request.method !== method) return fail(405, `Use ${method}.`)
        await answer(request, reply, fail)
      } catch (error) {
        fail(error instanceof SyntaxError ? 400 : 500, error.message)
      }
    }
    ctx.effect(() => ctx.webServer.register({ kind, path, handler }))
  }

  async function api(request, reply, fail) {
    if (!hasLogin(ctx) && !carriesKey(request)) return fail(403, 'Reload this page.')
    if (!(request.headers['content-length'] <= MAX_BODY_BYTES)) return fail(413, 'Too long.')
    const { action, session, enabled } = (await json(request)) ?? {}
    if (!ACTIONS.has(action)) return fail(400, 'No such action.')
    // A request names a session, never a folder. Without one, it is about the default.
    const cwd = session === undefined ? null : await folderOf(ctx, String(session))
    if (cwd === undefined) return fail(404, 'No such session.')
    reply(200, JSON.stringify(await child.call(action, { cwd, session, enabled }, CALL_MS)))
  }

  async function admin(request, reply, fail) {
    if (!hasLogin(ctx)) {
      // The page's address holds its token, so the browser must first send the key.
      const html = await readFile(new URL('./admin.html', import.meta.url))
      return reply(200, html, { 'content-type': 'text/html; charset=utf-8' })
    }
    const session = new URL(request.url, 'http://localhost').searchParams.get('session')
    const cwd = session === null ? null : await folderOf(ctx, session)
    if (cwd === undefined) return fail(404, 'No such session.')
    reply(303, '', { location: (await child.call('page', { cwd }, CALL_MS)).url })
  }

  try {
    const meta = `<meta name="gitmem-key" content="${key}"></head>`
    if (ctx.webServer.tapIndex) {
      ctx.effect(() => ctx.webServer.tapIndex((html) => html.replace('</head>', meta)))
    }
    route('exact', '/gitmem/api', 'POST', api)
    route('prefix', '/memory-db-admin', 'GET', admin)
  } catch (error) {
    record(`DSH refused a route (${error.message}). Run \`gitmem doctor\`.`)
  }
}

async function folderOf(ctx, id) {
  const live = ctx.get('sessions')?.get(id)
  if (live) return live.header.cwd
  const stored = (await ctx.get('sessionQuery')?.listSessions()) ?? []
  return stored.find(({ header }) => header.id === id)?.header.cwd
}
