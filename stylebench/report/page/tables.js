// A table on screen, as CSV and as LaTeX. A cell is a text, a method, or a figure's [text, value].

const METHODS = new Map(DATA.methods.map(method => [method.name, method]));
const isFigure = Array.isArray;
const rowsOf = table => table.sections.flatMap(section => section.rows);
const methodOf = row => row.find(cell => cell.name);
const seen = ({sees}) => sees.length ? `sees ${sees.join(" and ")}` : "";
const textOf = cell => isFigure(cell) ? cell[0] : cell.text ?? cell;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function withRows(table, change) {
  const sections = table.sections.map(section => ({...section, rows: change(section.rows)}));
  return {...table, sections: sections.filter(section => section.rows.length)};
}

// Among the methods that are shown, as `leaderboard --algo` counts them.
function withRanks(table) {
  const rank = (row, rows) => 1 + rows.filter(other => other[1][1] > row[1][1]).length;
  const ranked = rows => rows.map(row => [METHODS.get(row[0].name).isReference ? "–" : `${rank(row, rows)}`, ...row]);
  return {...withRows(table, ranked), header: ["rank", ...table.header]};
}

// `order` is a column's name, after a minus for the highest first. Missing figures come last.
function sorted(table, order) {
  const column = table.header.findIndex(name => [`-${name}`, `+${name}`].includes(order)), sign = order?.[0] === "-" ? -1 : 1;
  const compare = (a, b) => isFigure(a)
    ? (a[1] === null) - (b[1] === null) || sign * (a[1] - b[1])
    : sign * textOf(a).localeCompare(textOf(b), "en", {numeric: true});
  return column < 0 ? table : withRows(table, rows => rows.toSorted((a, b) => compare(a[column], b[column])));
}

function cellElement(cell, {explained, bars}) {
  if (cell.name) {
    const notes = [explained && METHODS.get(cell.name).about, seen(cell)].filter(Boolean);
    return element("th", {scope: "row"}, cell.text, ...notes.map(note => element("small", {className: note === seen(cell) ? "sees" : ""}, note)));
  }
  if (!isFigure(cell)) return element("td", {className: "text"}, cell);
  const [mean, ...spread] = cell[0].split(" "), made = element("td", {}, mean, " ", element("small", {}, spread.join(" ")));
  if (bars && cell[1] !== null) made.style = `--share: ${cell[1]}%`;
  return made;
}

function tableElements(table, order, onSort, look) {
  const headings = table.header.map((name, column) => {
    const isText = !isFigure(rowsOf(table)[0][column]), way = order?.slice(1) === name ? order[0] : null;
    const next = way === "-" || (!way && isText) ? "+" : "-";
    const button = element("button", {id: `${table.title} ${column}`, onclick: () => onSort(next + name)}, name);
    return element("th", {scope: "col", className: isText ? "text" : "", ariaSort: {"-": "descending", "+": "ascending"}[way] ?? null}, button);
  });
  const bodies = table.sections.map(({heading, rows}) => element(
    "tbody", {},
    ...heading ? [element("tr", {className: "heading"}, element("th", {colSpan: headings.length}, element("span", {}, heading)))] : [],
    ...rows.map(row => element("tr", {}, ...row.map(cell => cellElement(cell, look)))),
  ));
  const latex = element("textarea", {readOnly: true, rows: 8, ariaLabel: `${table.title} in LaTeX`, onfocus: () => latex.select()}, asLatex(table));
  return [
    element("div", {className: "scroll", role: "region", tabIndex: 0, ariaLabel: table.title},
      element("table", {}, element("thead", {}, element("tr", {}, ...headings)), ...bodies)),
    element("p", {className: "caption"}, table.caption),
    element("div", {className: "exports"},
      element("button", {className: "action", onclick: () => save(`${table.title.toLowerCase()}.csv`, asCsv(table))}, "Save as CSV"),
      element("details", {}, element("summary", {}, "LaTeX to copy"), latex)),
  ];
}

function asCsv(table) {
  const quoted = text => `"${text.replace(/^[=+@\t\r-]/, "'$&").replaceAll('"', '""')}"`;  // a spreadsheet would run a formula
  const field = cell => isFigure(cell) ? cell[1] ?? "" : quoted(textOf(cell));
  const spreads = table.header.flatMap((_, column) => rowsOf(table).some(row => spreadOf(row[column])) ? [column] : []);
  const lines = [[...table.header, ...spreads.map(column => `${table.header[column]} spread`), "sees", "section"]];
  for (const {heading, rows} of table.sections) {
    lines.push(...rows.map(row => [...row, ...spreads.map(column => spreadOf(row[column])), methodOf(row).sees.join(" and "), heading]));
  }
  return lines.map(line => `${line.map(field).join(",")}\n`).join("");
}

function spreadOf(cell) {
  return isFigure(cell) ? cell[0].split(" ").slice(1).join(" ") : "";
}

function asLatex(table) {
  const escaped = text => [...text.replace(/\s+/g, " ")].map(character => DATA.latex[character] ?? character).join("");
  const line = row => `${row.map(cell => escaped(textOf(cell) + (cell.sees?.length ? ` (${seen(cell)})` : ""))).join(" & ")} \\\\`;
  const above = heading => heading ? [`\\addlinespace\\multicolumn{${table.header.length}}{l}{\\emph{${escaped(heading)}}} \\\\`] : [];
  return [
    "% Needs \\usepackage{booktabs,graphicx}",
    "\\begin{table*}[htbp]", "\\centering\\sloppy", `\\caption{${escaped(`${table.title}. ${table.caption}`)}}`,
    "\\resizebox{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}{!}{%",
    `\\begin{tabular}{${rowsOf(table)[0].map(cell => isFigure(cell) ? "r" : "l").join("")}}`,
    "\\toprule", line(table.header), "\\midrule",
    ...table.sections.flatMap(({heading, rows}) => [...above(heading), ...rows.map(line)]),
    "\\bottomrule", "\\end{tabular}}", "\\end{table*}", "",
  ].join("\n");
}

function save(name, text) {
  element("a", {href: URL.createObjectURL(new Blob([text])), download: name}).click();
}
