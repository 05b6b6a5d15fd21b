// In the browser: a button in the session's header, and a row in General settings.
// DSH loads this as one plain script, so it cannot import.

window.__ModuleLoader__.load({
  id: 'gitmem',
  factory(require) {
    const { createElement: h, useCallback, useEffect, useRef, useState } = require('react')

    const en = {
      memory: 'Memory',
      on: 'Memory on',
      off: 'Memory off',
      news: ' · new',
      project: 'Memory in this project',
      size: 'Notes: {topics} · Past exchanges: {exchanges}',
      last: 'Last prompt',
      none: 'No prompt yet',
      injected: '{count} recalled',
      recall: 'Asks about the past',
      continue: 'Follow-up',
      shift: 'New subject',
      open: 'Open the memory page',
      default: 'Memory on by default',
      defaultHint: 'Recalls notes and records conversations. A project’s own switch wins.',
    }
    const zh = {
      memory: '记忆',
      on: '记忆已开启',
      off: '记忆已关闭',
      news: ' · 有新内容',
      project: '在此项目中使用记忆',
      size: '{topics} 条笔记 · {exchanges} 条历史问答',
      last: '上一次提问',
      none: '还没有提问',
      injected: '召回 {count} 条',
      recall: '回忆过去',
      continue: '延续话题',
      shift: '新话题',
      open: '打开记忆页面',
      default: '默认开启记忆',
      defaultHint: '召回笔记并记录对话。项目自己的开关优先。',
    }
    const css = `
      .gitmem { position: relative; color: var(--dsw-alias-label-primary); font-size: 14px }
      .gitmem-button { display: inline-flex; align-items: center; gap: 6px; height: 32px;
        padding: 0 12px; border: 1px solid var(--dsw-alias-border-l2); border-radius: 18px;
        background: none; color: inherit; font: inherit; font-size: 13px; white-space: nowrap;
        cursor: pointer }
      .gitmem-button:hover { background: var(--dsw-alias-interactive-bg-hover) }
      .gitmem-button::before { content: ''; width: 7px; height: 7px; border-radius: 50%;
        background: #8e8e93 }
      .gitmem-button[data-on=true]::before, .gitmem-switch[aria-checked=true] { background: #1f9d55 }
      .gitmem ::before, .gitmem-switch { corner-shape: round }
      .gitmem-panel { position: absolute; z-index: 100; top: 38px; right: 0; display: grid;
        grid-template-columns: minmax(0, 1fr); gap: 14px; box-sizing: border-box; width: 320px;
        max-width: 90vw; padding: 16px; border: 1px solid var(--dsw-alias-border-l2);
        border-radius: 12px; background: var(--dsw-alias-bg-layer-2, Canvas);
        box-shadow: 0 8px 28px #0003; line-height: 22px; overflow-wrap: anywhere }
      .gitmem-panel a { color: var(--dsw-alias-state-business-primary, LinkText) }
      .gitmem-line { display: flex; align-items: center; justify-content: space-between; gap: 16px }
      .gitmem-row { padding: 16px 0; border-bottom: 1px solid var(--dsw-alias-border-l2);
        line-height: 22px }
      .gitmem small { display: block; color: var(--dsw-alias-label-tertiary); font-size: 12px }
      .gitmem [role=alert] { color: var(--dsw-alias-state-error-primary, #d33) }
      .gitmem-switch { flex: none; width: 38px; height: 22px; padding: 2px; border: 0;
        border-radius: 11px; background: #8e8e93; cursor: pointer }
      .gitmem-switch::before { content: ''; display: block; width: 18px; height: 18px;
        border-radius: 50%; background: #fff; transition: translate .15s }
      .gitmem-switch[aria-checked=true]::before { translate: 16px }`

    // Changing the default changes what the header shows, so every change tells every component.
    const changes = new EventTarget()

    async function ask(request) {
      const key = document.querySelector('meta[name="gitmem-key"]')?.content ?? ''
      const options = { method: 'POST', headers: { 'x-gitmem-key': key } }
      const response = await fetch('/gitmem/api', { ...options, body: JSON.stringify(request) })
      const reply = await response.json()
      if (!response.ok) throw new Error(reply.error)
      return reply
    }

    /** The state of a session's project, or without a session the default. */
    function useMemory(session, running) {
      const [state, setState] = useState({})
      const latest = useRef(0)
      const refresh = useCallback(async () => {
        const mine = ++latest.current
        const next = await ask({ action: 'panel', session }).catch((e) => ({ error: e.message }))
        if (mine === latest.current) setState(next)
      }, [session])
      useEffect(() => {
        setState({})
        changes.addEventListener('change', refresh)
        window.addEventListener('focus', refresh)
        return () => {
          changes.removeEventListener('change', refresh)
          window.removeEventListener('focus', refresh)
        }
      }, [refresh])
      // A turn changes the verdict and the counts.
      useEffect(() => void refresh(), [refresh, running])
      const toggle = () =>
        ask({ action: 'switch', session, enabled: !state.enabled }).then(
          () => changes.dispatchEvent(new Event('change')),
          (error) => setState({ ...state, error: error.message }),
        )
      return { ...state, refresh, toggle }
    }

    function Switch({ label, hint, memory }) {
      const { enabled, error, toggle } = memory
      return h('div', { className: 'gitmem-line' },
        h('div', null, label, h('small', null, hint), error && h('small', { role: 'alert' }, error)),
        h('button', {
          type: 'button',
          role: 'switch',
          className: 'gitmem-switch',
          'aria-label': label,
          'aria-checked': enabled === true,
          disabled: enabled === undefined,
          onClick: toggle,
        }))
    }

    function LastPrompt({ last, t }) {
      const verdict = last && [last.verdict !== 'off' && t(last.verdict), t('injected', { count: last.count })]
      return h('div', null,
        h('small', null, t('last')),
        last ? h('div', null, last.prompt) : t('none'),
        last && h('small', null, verdict.filter(Boolean).join(' · ')))
    }

    function HeaderButton({ sessionId, useSession, t }) {
      const memory = useMemory(sessionId, useSession?.((session) => session.running))
      const [open, setOpen] = useState(false)
      // DSH 0.2 folds injected notices away, so the button says when the panel has news.
      const [read, setRead] = useState()
      if (open && memory.news && read !== memory.news) setRead(memory.news)
      const unread = memory.news && memory.news !== read
      const box = useRef()
      useEffect(() => {
        if (!open) return
        memory.refresh()
        const outside = (event) => box.current?.contains(event.target) || setOpen(false)
        document.addEventListener('pointerdown', outside)
        return () => document.removeEventListener('pointerdown', outside)
      }, [open])
      const onKeyDown = (event) => event.key === 'Escape' && setOpen(false)
      const known = memory.enabled !== undefined
      const page = `/memory-db-admin?session=${encodeURIComponent(sessionId)}`
      return h('div', { className: 'gitmem', ref: box, onKeyDown },
        h('button', {
          type: 'button',
          className: 'gitmem-button',
          'data-on': memory.enabled,
          'aria-haspopup': 'dialog',
          'aria-expanded': open,
          onClick: () => setOpen(!open),
        }, t(known ? (memory.enabled ? 'on' : 'off') : 'memory'), unread && t('news')),
        open && h('div', { className: 'gitmem-panel', role: 'dialog', 'aria-label': t('memory') },
          h(Switch, { label: t('project'), hint: known && t('size', memory), memory }),
          memory.news && h('div', null, memory.news),
          known && h(LastPrompt, { last: memory.last, t }),
          h('a', { href: page, target: '_blank', rel: 'noopener' }, t('open'))))
    }

    function SettingsRow({ t }) {
      const memory = useMemory(undefined)
      return h('div', { className: 'gitmem gitmem-row' },
        h(Switch, { label: t('default'), hint: t('defaultHint'), memory }))
    }

    function apply(ctx) {
      ctx.effect(() => ctx.locale.register('gitmem', { en, zh }))
      ctx.effect(() => {
        const style = document.head.appendChild(document.createElement('style'))
        style.textContent = css
        return () => style.remove()
      })
      const add = (name, order, component) =>
        ctx.slots.inject(name, () =>
          ctx.slots.register({ name, id: 'gitmem', order, locale: 'gitmem' }, component))
      add('conversation.session.header.utilities', -1, HeaderButton)
      add('settings.general.item', 50, SettingsRow)
    }

    return { inject: ['slots', 'locale'], apply }
  },
})
