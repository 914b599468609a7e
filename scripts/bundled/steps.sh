# shellcheck shell=bash disable=SC2154
# Runs steps against deadlines. The caller sets allowed, jobs, log, out and scratch.

report() { printf '%4d s  %-26s %s\n' "$SECONDS" "$1" "$2" | tee -p -a "$log" "$out/summary.txt"; }

# deadline PERCENT SHARE: that percentage of the time allowed, counted from the start, so that what
# one step leaves over goes to the next. After a slow start it is SHARE percent from now instead.
deadline() {
  local usual=$((allowed * $1 / 100)) late=$((SECONDS + allowed * $2 / 100))
  late=$((late < allowed ? late : allowed))
  echo $((usual > late ? usual : late))
}

# Signals are left to interrupt_steps, so that this shell lives to keep the command's output.
run_step() {
  local name=$1 left=$(($2 - SECONDS)) output=$scratch/output-$BASHPID code
  trap '' HUP INT TERM
  shift 2
  if [ "$left" -le 0 ] || [ -e "$scratch/interrupted" ]; then
    report "$name" "no verdict: not started, for lack of time"
    return 124
  fi
  printf '\n== %s\n' "$name" >"$output"
  timeout --kill-after=5 "$left" "$@" </dev/null >>"$output" 2>&1 &
  echo $! >"$output.pid"
  [ ! -e "$scratch/interrupted" ] || kill $!
  wait $!
  code=$?
  rm "$output.pid"
  cat "$output" >>"$log"
  case $code in
    0) report "$name" passed ;;
    1 | 123) report "$name" "FAILED: see $log" ;;
    124 | 137) report "$name" "no verdict: out of time" ;;
    *) report "$name" "no verdict (exit $code): see $log" ;;
  esac
  return "$code"
}

# step NAME DEADLINE COMMAND...: returns the command's exit code. A trap runs at once during `wait`.
step() {
  run_step "$@" &
  wait $!
}

# aside COMMAND...: for work that times nothing, and so may share the card.
aside() {
  while [ "$(jobs -pr | wc -l)" -ge "$jobs" ]; do wait -n; done
  (
    trap '' HUP INT TERM
    "$@"
  ) &
}

interrupt_steps() {
  : >"$scratch/interrupted"
  cat "$scratch"/output-*.pid 2>/dev/null | xargs -r kill
  wait
}
