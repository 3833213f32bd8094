# Bash completion for txprof and txreport. It asks them for their commands, options and tables.
# shellcheck shell=bash

_txprof_offer() {
	mapfile -t COMPREPLY < <(compgen "$@" -- "${COMP_WORDS[COMP_CWORD]}")
}

# The options in the help of the command that it is given.
_txprof_offer_options() {
	_txprof_offer -W "$("$@" --help 2>/dev/null | grep -E '^ +-|^[Uu]sage' | grep -oE -- '--[a-z][a-z-]+' | sort -u)"
}

# Fails unless the word before is a selection option whose values can be listed.
_txprof_offer_selection() {
	case $1 in
	--entry) _txprof_offer -W 'process thread request marker' ;;
	--owner) _txprof_offer -u ;;
	--pid) _txprof_offer -W "$(cd /proc && echo [0-9]*)" ;;
	--program) _txprof_offer -c ;;
	--port) _txprof_offer -W "$("${COMP_WORDS[0]}" why 2>/dev/null | grep -oE -- '--port [0-9]+' | cut -d' ' -f2)" ;;
	*) return 1 ;;
	esac
}

_txprof() {
	local program=$1 word=$2 before=$3 command=${COMP_WORDS[1]}

	if ((COMP_CWORD == 1)); then
		_txprof_offer -W "$("$program" --help | grep -E '^  [a-z]+  ' | cut -d' ' -f3)"
	elif [[ $before == -- ]]; then
		_txprof_offer -c
	elif [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *' -- '* ]] || _txprof_offer_selection "$before"; then
		return
	elif [[ $word == -* ]]; then
		_txprof_offer_options "$program" "$command"
	elif [[ $before == "$command" && ($command == run || $command == start) ]]; then
		local chosen=${word%"${word##*,}"}
		_txprof_offer -W "${chosen}ei ${chosen}ea ${chosen}ma ${chosen}rc ${chosen}pr"
	fi
}

_txreport() {
	local program=$1 word=$2 before=$3

	if [[ $before == --table ]]; then
		_txprof_offer -W "$("$program" --list | cut -d' ' -f1)"
	elif [[ $before == --format ]]; then
		_txprof_offer -W "$("$program" --help | sed -n 's/^  --format FORMAT//p' | sed 's/(.*)//; s/,//g')"
	elif ! _txprof_offer_selection "$before" && [[ $word == -* ]]; then
		_txprof_offer_options "$program"
	fi
}

complete -o default -F _txprof txprof
complete -o default -F _txreport txreport
