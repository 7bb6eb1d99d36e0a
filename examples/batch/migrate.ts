// Turns kit.log('info', message) into kit.logger.info(message).
const { matches } = await tools.grep({ pattern: 'kit.log(', literal: true, path: 'src' })
for (const file_path of new Set(matches.map(({ path }) => path))) {
  const { content } = await tools.read({ file_path })
  await tools.write({ file_path, content: content.replace(/kit\.log\('(\w+)', /g, 'kit.logger.$1(') })
}
