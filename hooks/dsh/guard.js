// Who may use gitmem's routes. DSH authenticates no plugin's route, and 0.1 has no login at all.

import { randomBytes, timingSafeEqual } from 'node:crypto'
import { readFile } from 'node:fs/promises'

const LOCAL_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i
const LOCAL_ADDRESS = /^((::ffff:)?127\.0\.0\.1|::1)$/

/** Put into DSH's own page, where no other site can read it, and sent back in a header. */
export const key = randomBytes(24).toString('hex')

export const hasLogin = (ctx) => Boolean(ctx.get('connection')?.requestRejection)

/** The status with which to refuse a request, or undefined. */
export async function rejection(ctx, request) {
  const { host = '', origin, 'sec-fetch-site': site = 'none' } = request.headers
  // Check the Host header, to stop DNS rebinding.
  if (!LOCAL_HOST.test(host) || !LOCAL_ADDRESS.test(request.socket.remoteAddress)) return 403
  if (origin !== undefined && origin !== `http://${host}`) return 403
  if (site !== 'same-origin' && site !== 'none') return 403
  if (hasLogin(ctx)) return ctx.get('connection').requestRejection(request)
  return (await isAnotherUser(request.socket)) ? 403 : undefined
}

export function carriesKey(request) {
  const given = Buffer.from(request.headers['x-gitmem-key'] ?? '')
  return given.length === key.length && timingSafeEqual(given, Buffer.from(key))
}

/** Linux says who owns the other end of a local connection. Root can read the files anyway. */
async function isAnotherUser({ localPort, remotePort }) {
  if (process.platform !== 'linux') return false
  const read = (name) => readFile(`/proc/net/${name}`, 'utf8').catch(() => '')
  const tables = await Promise.all(['tcp', 'tcp6'].map(read))
  const port = (address = '') => parseInt(address.split(':')[1], 16)
  return tables
    .flatMap((table) => table.split('\n').map((row) => row.trim().split(/\s+/)))
    .filter(([, from, to]) => port(from) === remotePort && port(to) === localPort)
    .some((row) => ![0, process.getuid()].includes(Number(row[7])))
}
