// Search, menus, sorting and values on hover. The page reads whole without it.
// It only ever sets textContent, so that users' text stays text.
'use strict';
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const order = new Intl.Collator('en', { numeric: true }).compare;

const search = make('input', { type: 'search', placeholder: 'Search', ariaLabel: 'Search' });
const nothing = make('p', { id: 'nothing', hidden: true, textContent: 'Nothing on this page matches.' });
document.querySelector('nav').append(search);
document.querySelector('main').append(nothing);

// A row is also found by the heading of its panel, which names its op and device.
const texts = new WeakMap();
function matches(item, words) {
  if (!words.length) return true;
  if (!texts.has(item)) {
    const parts = [item.closest('aside')?.querySelector('h3'), ...(item.cells ?? item.children)];
    texts.set(item, parts.map(part => part?.textContent).join(' ').toLowerCase());
  }
  return words.every(word => texts.get(item).includes(word));
}

function sortBy(heading, body) {
  const rising = heading.ariaSort ? heading.ariaSort == 'descending' : !heading.matches('.number');
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = rising ? 'ascending' : 'descending';
  const keyOf = cell => heading.matches('.number')
    ? parseFloat(cell.dataset.value ?? cell.textContent.replaceAll(',', '')) : cell.textContent;
  const keyed = [...body.rows].map(row => [keyOf(row.cells[heading.cellIndex]), row]);
  keyed.sort(([a], [b]) => Number.isNaN(a) - Number.isNaN(b) ||
    (rising ? 1 : -1) * (typeof a == 'number' ? a - b : order(a, b)));
  body.replaceChildren(...keyed.map(([, row]) => row));
  body.classList.add('sorted');
}

// Gives a table its controls, and returns the function that filters it.
function enhance(sheet) {
  const body = sheet.querySelector('tbody');
  const rows = [...body.rows];
  const count = make('span', { className: 'note' });
  const menus = [];
  for (const heading of all('th', sheet)) {
    const name = heading.textContent;
    const valueOf = row => row.cells[heading.cellIndex].textContent.trim();
    heading.replaceChildren(make('button', { textContent: name, onclick: () => sortBy(heading, body) }));
    if (!rows.some(valueOf)) for (const row of [heading.parentNode, ...rows]) row.cells[heading.cellIndex].hidden = true;
    const values = heading.matches('.menu') ? [...new Set(rows.map(valueOf))].sort(order) : [];
    if (values.length < 2) continue;
    const menu = make('select', { ariaLabel: name, onchange: filter });
    menu.append(new Option(`${name}: all`), ...values.map(value => new Option(value || '(none)')));
    menu.allows = row => !menu.selectedIndex || valueOf(row) == values[menu.selectedIndex - 1];
    menus.push(menu);
  }
  if (menus.length) sheet.before(make('div', { className: 'menus' }));
  if (menus.length) sheet.previousSibling.append(...menus, count);
  return words => {
    const found = rows.filter(row => matches(row, words));
    const shown = new Set(found.filter(row => menus.every(menu => menu.allows(row))));
    for (const row of rows) row.hidden = !shown.has(row);
    count.textContent = `${shown.size} of ${rows.length} rows`;
    sheet.hidden = !found.length;
    if (menus.length) sheet.previousSibling.hidden = sheet.hidden;
  };
}

const tables = all('.sheet').map(enhance);
function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const searching = words.length > 0;
  document.body.classList.toggle('searching', searching);
  for (const filterTable of tables) filterTable(words);
  for (const item of all('figure, .cause')) item.hidden = !matches(item, words);
  for (const box of all('section:not(#verdict), aside, details, .history')) {
    box.hidden = searching && !box.querySelector(':is(.sheet, figure, .cause):not([hidden])');
    if (box.matches('details:not(.fold)') && searching) box.open = true;
  }
  nothing.hidden = all('section:not([hidden])').length > 1;
}
search.oninput = filter;
filter();

// A link may lead to something that the search hides.
addEventListener('click', event => {
  if (!search.value || !event.target.closest('main a')) return;
  search.value = '';
  filter();
});

// A title, shown at once, and on a touch too.
const tip = document.body.appendChild(make('div', { id: 'tip', hidden: true }));
addEventListener('pointerover', ({ target }) => {
  if (target.title) target.dataset.tip = target.title;
  target.removeAttribute('title');
  tip.hidden = !target.dataset.tip;
  if (tip.hidden) return;
  tip.textContent = target.dataset.tip;
  tip.style.left = 0;
  const box = target.getBoundingClientRect();
  const room = document.documentElement.clientWidth - tip.offsetWidth - 4;
  tip.style.left = `${Math.max(4, Math.min(room, box.left + (box.width - tip.offsetWidth) / 2))}px`;
  tip.style.top = `${scrollY + box.top - tip.offsetHeight - 6}px`;
});
