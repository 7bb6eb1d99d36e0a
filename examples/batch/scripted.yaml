# Plays the model's part from a script, so that the example needs no key.
scripted-model: { use: ./scripted-model.ts }
llm: { config: { model: scripted/example } }
