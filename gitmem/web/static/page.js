// Conveniences only: every page works without this script.

const all = (selector, within = document) => [...within.querySelectorAll(selector)]
const FOCUS = 'gitmem-focus'
// After Back, a filter must show what the list below it was made with, not what was typed later.
const filters = all('form:not([method=post])')
for (const form of filters) form.autocomplete = 'off'
let unsaved = document.querySelector('[data-unsaved]') !== null
let sending = false

function closeMenus(except) {
  for (const menu of all('details.menu[open]')) menu.open = menu.contains(except)
}

function showTicks(form) {
  const boxes = all('[name=chosen]', form)
  const ticked = boxes.filter((box) => box.checked).length
  const master = form.querySelector('[data-all]')
  master.checked = ticked === boxes.length
  master.indeterminate = ticked > 0 && !master.checked
  form.querySelector('[data-needs-ticks]').disabled = ticked === 0
}

// Replaces a link with the part of its page that has the page's name as id.
async function load(place) {
  const address = place.dataset.load
  const response = await fetch(address)
  const page = new DOMParser().parseFromString(await response.text(), 'text/html')
  const part = page.getElementById(address.split('?')[0])
  if (part) place.replaceChildren(part)
}

// If the server has stopped, sending a form would lose its text to the browser's error page.
async function sendIfServed(form, submitter) {
  const response = await fetch('static/icon.svg', { cache: 'no-store' }).catch(() => null)
  sending = false
  if (response?.ok) {
    unsaved = false
    form.requestSubmit(submitter)
    return
  }
  form.querySelector('.error')?.remove()
  form.prepend(document.getElementById('lost').content.cloneNode(true))
  form.querySelector('.error').focus()
}

document.addEventListener('keydown', (event) => {
  const { key, target } = event
  const command = event.ctrlKey || event.metaKey
  if (event.isComposing) return
  if (key === 'Escape') {
    target.closest('details.menu[open]')?.querySelector('summary').focus()
    closeMenus(null)
  } else if (key === 'Enter' && command && target.matches('textarea')) {
    target.form?.querySelector('button[name=do]').click()
  } else if (key === 'Enter' && target.matches('[name=chosen], [data-all]')) {
    event.preventDefault() // it would press the form's first button, which deletes
  } else if (key === '/' && !command && !target.matches('input:not([type=checkbox]), textarea')) {
    const box = document.querySelector('[data-search]')
    if (box) event.preventDefault()
    box?.focus()
  }
})

document.addEventListener('click', ({ target }) => {
  closeMenus(target)
  target.closest('[data-dismiss]')?.closest('.notice').remove()
  if (target.closest('[data-discard]')) unsaved = false
})

document.addEventListener('input', ({ target }) => {
  if (target.closest('[data-editor]')) unsaved = true
  if (target.matches('[data-all]')) {
    for (const box of all('[name=chosen]', target.form)) box.checked = target.checked
  }
  if (target.matches('[data-all], [name=chosen]')) showTicks(target.form)
})

document.addEventListener('submit', (event) => {
  const { target: form, submitter } = event
  if (form.method !== 'post') return
  if (sending) return event.preventDefault() // a double click must not add an entry twice
  sending = true
  if (unsaved && form.matches('[data-editor]')) {
    event.preventDefault()
    return sendIfServed(form, submitter)
  }
  submitter?.setAttribute('aria-busy', 'true')
  sessionStorage.setItem(FOCUS, JSON.stringify([location.pathname, submitter?.id, scrollY]))
})

// After a form is sent, restore the focus to its button, and the scroll position.
function resume() {
  const [path, id, top] = JSON.parse(sessionStorage.getItem(FOCUS) ?? '[]')
  sessionStorage.removeItem(FOCUS)
  if (path !== location.pathname || !document.querySelector('.notice')) return
  scrollTo({ top })
  if (id) document.getElementById(id)?.focus({ preventScroll: true })
}

addEventListener('beforeunload', (event) => {
  if (!unsaved) return
  event.preventDefault()
  sending = false
})

addEventListener('pageshow', ({ persisted }) => {
  sending = false
  if (persisted) for (const form of filters) form.reset()
  for (const button of all('[aria-busy]')) button.removeAttribute('aria-busy')
  for (const master of all('[data-all]')) showTicks(master.form)
})

resume()
document.querySelector('.error[tabindex]')?.focus()
for (const place of all('[data-load]')) load(place).catch(() => {}) // on failure the link stays
