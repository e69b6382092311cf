# swarms-ray run examples/research.yaml "Should a small team move from REST to gRPC?"
name: research
type: HeavySwarm
description: Four specialists study a question, and a fifth agent merges what they find.
budget: {tokens: 200000}
