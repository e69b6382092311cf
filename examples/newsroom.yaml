# swarms-ray run examples/newsroom.yaml "Explain why heat pumps work in winter."
name: newsroom
type: SequentialWorkflow
description: Gathers three views of a topic at once, writes an article, and edits it.
agents: [desk, writer, editor]

defaults:
  max_tokens: 4000

define:
  desk:
    type: ConcurrentWorkflow
    agents:
      - {name: facts, instructions: List the established facts. Say which ones you are unsure of.}
      - {name: history, instructions: Say how the subject came to be as it is.}
      - {name: sceptic, instructions: Give the strongest objections and the usual misconceptions.}
  writer:
    instructions: Write an article of about 400 words from the notes. Add no facts of your own.
  editor:
    instructions: Cut what is repeated or unsupported. Answer with the finished article alone.

budget: {calls: 10}
