// The Python child: requests both ways as lines of JSON, each with a deadline, and restarts.
// `gitmem/harness/dsh/wire.py` describes the lines.

import { spawn } from 'node:child_process'
import { homedir } from 'node:os'
import { setTimeout as sleep } from 'node:timers/promises'
import { record } from './installation.js'

const HELLO_MS = 15_000
const PING_MS = 5000
const DELIVERY_MS = 30_000
const EXIT_MS = 3500 // DSH waits about 5 s for a plugin to end
const MAX_PAUSE_MS = 60_000
const MAX_UNDELIVERED = 200
const MEND = 'Run `gitmem doctor`.'

// DSH's environment holds its API keys. These are what Python, Git and a sync need.
const INHERITED = new RegExp(
  `^(${[
    'PATH|HOME|USER|LOGNAME|LANG|LANGUAGE|LC_.*|TZ|TMPDIR|TEMP|TMP|XDG_.*|DSH_HOME|GITMEM_.*',
    'LD_LIBRARY_PATH|SSH_AUTH_SOCK|GIT_(SSH|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)|AUTHOR|COMMITTER).*',
    '(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|DBUS_SESSION_BUS_ADDRESS',
    'SYSTEMROOT|COMSPEC|PATHEXT|USERNAME|USERPROFILE|HOMEDRIVE|HOMEPATH|(LOCAL)?APPDATA',
  ].join('|')})$`,
  'i',
)

/** An error that the child answered with. It has logged the ones that need logging. */
export class Refusal extends Error {}

export class Child {
  #options
  #process = null
  #greeted = null
  #answering = false
  #closed = false
  #deaths = 0
  #pausedUntil = 0
  #lastFailure = ''
  #lastId = 0
  #pending = new Map()
  #undelivered = new Set()

  constructor(options) {
    this.#options = options
  }

  /** Start the child, unless it is running or keeps failing. Resolves once it is ready or dead. */
  start() {
    if (!this.#process && !this.#closed && Date.now() >= this.#pausedUntil) this.#spawn()
    return this.#greeted
  }

  /** Ask, and wait at most `ms` unless the child asks for longer. */
  call(method, params, ms) {
    this.start()
    return this.#request(method, params, ms)
  }

  /** Send a request that must not be lost. A restarted child gets it again until it answers. */
  deliver(method, params) {
    const item = { method, params }
    this.start()
    this.#undelivered.add(item)
    if (this.#undelivered.size > MAX_UNDELIVERED) {
      this.#undelivered.delete(this.#undelivered.values().next().value)
    }
    this.#attempt(item)
  }

  /** Close the child's stdin, which tells it to finish its requests and exit. */
  async close() {
    this.#pausedUntil = 0
    if (this.#undelivered.size) this.start()
    this.#closed = true
    const child = this.#process
    if (child) {
      child.stdin.end()
      const gone = new Promise((resolve) => child.once('close', resolve))
      await Promise.race([gone, sleep(EXIT_MS, null, { ref: false })])
      if (!this.#answering) this.#lose(child, 'did not answer')
      for (const handle of [child, child.stdin, child.stdout, child.stderr]) handle.unref()
    }
    if (this.#undelivered.size && !this.#process) record(`A turn was not recorded. ${MEND}`)
  }

  #spawn() {
    const [program, ...args] = this.#options.command
    const env = Object.fromEntries(Object.entries(process.env).filter(([k]) => INHERITED.test(k)))
    const child = spawn(program, args, { env, cwd: homedir(), windowsHide: true })
    this.#process = child
    this.#answering = false
    let rest = ''
    let stderr = ''
    child.on('error', (error) => this.#lose(child, `cannot be started (${error.message})`))
    child.on('close', (code, signal) => {
      // Only the last line: it names the error, and holds no text of the user's.
      const said = stderr.trim().split('\n').at(-1)
      const expected = this.#closed && code === 0
      this.#lose(child, expected ? '' : `ended (${signal ?? code}${said && `: ${said}`})`)
    })
    child.stdin.on('error', () => {}) // 'close' follows, and says why
    child.stderr.setEncoding('utf8').on('data', (text) => (stderr = (stderr + text).slice(-2000)))
    child.stdout.setEncoding('utf8').on('data', (text) => {
      const lines = (rest + text).split('\n')
      rest = lines.pop()
      for (const line of lines) this.#receive(child, line).catch(record)
    })
    this.#greeted = this.#request('hello', this.#options.hello, HELLO_MS)
      .then((reply) => this.#closed || this.#options.onHello(reply))
      .catch(record)
    for (const item of this.#undelivered) this.#attempt(item)
  }

  #attempt(item) {
    const done = () => this.#undelivered.delete(item)
    this.#request(item.method, item.params, DELIVERY_MS).then(done, (error) => {
      if (error instanceof Refusal) done()
    })
  }

  #request(method, params, ms) {
    const child = this.#process
    if (!child) return Promise.reject(new Error(this.#lastFailure))
    return new Promise((resolve, reject) => {
      const id = ++this.#lastId
      let timer
      const settle = (how) => (value) => {
        clearTimeout(timer)
        this.#pending.delete(id)
        how(value)
      }
      const expire = () => {
        if (method === 'hello' || method === 'ping') return this.#lose(child, 'did not answer')
        settle(reject)(new Error(`gitmem's Python process was too slow (${method}). ${MEND}`))
        // One slow request must not fail the others, so ping the child before restarting it.
        this.#answering = false
        this.#request('ping', {}, PING_MS).catch(() => {})
      }
      const wait = (time) => {
        clearTimeout(timer)
        timer = setTimeout(expire, time).unref()
      }
      this.#pending.set(id, { resolve: settle(resolve), reject: settle(reject), wait })
      wait(ms)
      send(child, { id, method, params })
    })
  }

  async #receive(child, line) {
    // Python's own start-up files may print.
    if (child !== this.#process || !line.startsWith('{"id"')) return
    const message = JSON.parse(line)
    this.#answering = true
    if (message.method) return send(child, { id: message.id, ...(await this.#serve(message)) })
    const request = this.#pending.get(message.id)
    if ('wait' in message) request?.wait(message.wait)
    else if ('error' in message) request?.reject(new Refusal(message.error))
    else request?.resolve(message.result)
    if (!this.#pending.size) this.#deaths = 0
  }

  async #serve({ method, params }) {
    try {
      return { result: await this.#options.serve[method](params) }
    } catch (error) {
      return { error: String(error?.message ?? error) }
    }
  }

  #lose(child, why) {
    if (child !== this.#process) return
    this.#process = null
    // The first restart is immediate. After that, prompts must not keep waiting for a broken child.
    const pause = this.#deaths++ && Math.min(1000 * 2 ** this.#deaths, MAX_PAUSE_MS)
    this.#pausedUntil = Date.now() + pause
    this.#lastFailure = why ? `gitmem's Python process ${why}. ${MEND}` : 'DSH is closing.'
    if (why) record(this.#lastFailure)
    for (const request of this.#pending.values()) request.reject(new Error(this.#lastFailure))
    if (child.pid) child.kill('SIGKILL')
  }
}

function send(child, message) {
  if (child.stdin.writable) child.stdin.write(`${JSON.stringify(message)}\n`)
}
