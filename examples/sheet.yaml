# swarms-ray serve examples/sheet.yaml
#
# Clients may upload a sheet of their own to /v1/sheets?swarm=sheet. It gets these settings.
name: sheet
type: SpreadSheetSwarm
load_path: agents.csv
concurrency: 16
budget: {tokens: 1000000}
