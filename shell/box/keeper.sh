# Runs one command in a box and ends all that it started, or signals it from
# outside. Needs a POSIX shell, /proc, grep, tr and sleep.
#
#   ID run|detach FOLDER LOADER NEWLINE
#   ID TERM|KILL
#
# The loader reads the command from standard input, and the command's output goes
# to standard output. Standard error gets a line "killed COMMAND" for each
# process that is signalled, and last "exit CODE".

# Sets $found to the command's processes: those that carry its mark, and all
# descendants of them or of the keeper, whose own processes have another mark.
find_processes() {
	keepers=' ' found=' ' links=
	for hit in $(exec grep -aoHsE "GATEWAY_(KEEPER|RUN)=$id|^PPid:.*" /proc/[0-9]*/environ /proc/[0-9]*/status); do
		pid=${hit#/proc/}
		pid=${pid%%/*}
		case $hit in
		*KEEPER=*) keepers="$keepers$pid " ;;
		*RUN=*) found="$found$pid " ;;
		*) links="$links $pid:${hit##*[!0-9]}" ;;
		esac
	done
	# Unable to look, it gives no exit code, and the box is replaced.
	[ -n "$links" ] || exit
	before=
	while [ "$before" != "$found" ]; do
		before=$found
		for link in $links; do
			case $keepers$found in
			*" ${link%:*} "*) ;;
			*" ${link#*:} "*) found="$found${link%:*} " ;;
			esac
		done
	done
	[ "$found" != ' ' ]
}

signal_and_report() {
	told=0
	for pid in $found; do
		[ $((told += 1)) -le 20 ] || break
		printf 'killed %.200s\n' "$(exec tr '\0\n' '  ' <"/proc/$pid/cmdline")" >&2
	done
	kill -s "$1" $found
}

end_leftovers() {
	find_processes || return
	signal_and_report TERM
	round=0
	while [ $((round += 1)) -le 30 ] && find_processes; do
		[ $round -le 15 ] || kill -s KILL $found
		sleep 0.1
	done
}

# Sets no variable that could hide one of the command's.
start() (
	exec 2>&1
	export GATEWAY_RUN="$1"
	unset GATEWAY_KEEPER
	cd "$3" 2>/dev/null || { read -r _; printf 'no folder %s in this environment\n' "$3"; exit 126; }
	for gateway_shell in /bin/bash /usr/local/bin/bash /bin/sh; do
		[ ! -x $gateway_shell ] || exec $gateway_shell -c "$4" "${gateway_shell##*/}" "$5"
	done
)

case $2 in
run) start "$@" ;;
# What stays behind writes to a file, since a pipe would close under it.
detach) start "$@" >"/tmp/.$1.out" ;;
esac
code=$? id=$1 PATH=/usr/bin:/bin:$PATH
# Not a tab, which a hit holds.
IFS='
 '
case $2 in
run) end_leftovers ;;
detach) cat "/tmp/.$id.out" && rm "/tmp/.$id.out" ;;
*) find_processes && signal_and_report "$2" ;;
esac
echo "exit $code" >&2
