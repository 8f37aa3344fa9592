# Runs a program in the background and hands out its output in pieces, for
# vendors whose API answers only when a call is over.
#
#   FOLDER OFFSET SIZE [start PROGRAM [ARG...]]
#
# To start, it reads a line of quoted NAME=value words, in which $1 stands for a
# newline, and then a line for the program's input.
#
# Prints "running", "done" or "missing" and the output's length, then up to SIZE
# bytes of it from OFFSET and the standard error, each as a line of base64.
dir=$1 offset=$2 size=$3 newline='
'
# With `command`, a name that this shell keeps for itself does not end it.
export_variables() { eval "command export $gateway_variables"; }

if [ "$4" = start ]; then
	shift 4
	mkdir -m 700 "$dir" && : >"$dir/out" && : >"$dir/err" || exit
	IFS= read -r gateway_variables
	IFS= read -r gateway_input
	set -- $(command -v setsid) /bin/sh -c '"$@" >"$0/out" 2>"$0/err"; : >"$0/done"' "$dir" "$@"
	(
		exec </dev/null >/dev/null 2>&1
		printf '%s\n' "$gateway_input" | { export_variables "$newline"; exec "$@"; } &
	)
fi
[ -e "$dir/out" ] || { printf 'missing 0\n\n\n'; exit; }

# Waiting here answers at once when the program ends, and keeps calls to about one a second.
state=running
for pause in 0.02 0.03 0.05 0.1 0.1 0.1 0.2 0.2 0.2 0; do
	[ -e "$dir/done" ] && state=done && break
	sleep $pause
done
echo $state $(wc -c <"$dir/out")
tail -c "+$((offset + 1))" "$dir/out" 2>/dev/null | head -c "$size" | base64 | tr -d '\n'
echo
tail -c 16384 "$dir/err" | base64 | tr -d '\n'
echo
