
// Gives each cell its column's heading, which a narrow screen shows in place of the row of headings.

function labelCells() {
  for (const row of document.querySelectorAll("tbody tr:not([data-labelled])")) {
    const headings = row.closest("table").tHead?.rows[0].cells ?? [];
    let column = 0;
    for (const cell of row.cells) {
      const heading = headings[column];
      if (!cell.children.length && !cell.textContent.trim()) cell.dataset.blank = "";
      else if (heading && cell.colSpan === 1 && !heading.querySelector(".unseen")) cell.dataset.label = heading.textContent;
      column += cell.colSpan;
    }
    row.dataset.labelled = "";
  }
}

labelCells();
new MutationObserver(labelCells).observe(document.body, { childList: true, subtree: true });
