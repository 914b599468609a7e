exports_files([
    "VERSION",
    "docs/gate.workflow.yaml",
    "scripts/gate",
    "scripts/tools.sh",
])
