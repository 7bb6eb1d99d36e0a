/** A small PDF with one word on each page. */
export function pdfWith(...words: string[]) {
  const pages = words.flatMap((word, index) => {
    const stream = `BT /F1 12 Tf 9 9 Td (${word}) Tj ET`
    return [
      `<</Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]/Contents ${5 + 2 * index} 0 R/Resources<</Font<</F1 3 0 R>>>>>>`,
      `<</Length ${stream.length}>>\nstream\n${stream}\nendstream`,
    ]
  })
  const kids = words.map((_, index) => `${4 + 2 * index} 0 R`).join(' ')
  const objects = [
    '<</Type/Catalog/Pages 2 0 R>>',
    `<</Type/Pages/Kids[${kids}]/Count ${words.length}>>`,
    '<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>',
    ...pages,
  ]
  const body = objects.map((object, index) => `${index + 1} 0 obj\n${object}\nendobj\n`).join('')
  return `%PDF-1.4\n${body}trailer<</Root 1 0 R>>\n%%EOF\n`
}
