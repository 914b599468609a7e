# Keeps a released label.
alias(
    name = "study",
    testonly = True,
    actual = "//harness/history/gate/stats/study:made_up",
)
