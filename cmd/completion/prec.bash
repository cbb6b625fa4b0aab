# bash completion for prec. Commands, options and events come from prec itself.

_prec()
{
	local prec=${COMP_WORDS[0]} line=${COMP_LINE:0:COMP_POINT} words command choices
	# Split at blanks only: bash's own words also end at the colon of a tracepoint.
	read -ra words <<<"$line"
	[[ $line == *[[:space:]] ]] && words+=('')
	local current=${words[-1]} previous=${words[-2]}
	local commands=$("$prec" --help | sed -n '/^Usage/,$s/^  \([a-z]*\) .*/\1/p')
	command=$(grep -xF -- "${words[1]}" <<<"$commands") || command=record

	if [[ " ${words[*]:0:${#words[@]}-1} " == *' -- '* ]]; then
		[[ $previous == -- ]] && choices=$(compgen -c -- "$current")
	elif [[ $previous == -e || $previous == --event || ($command =~ ^(explain|list)$ && $current != -*) ]]; then
		local earlier=${current%"${current##*[,{]}"}
		choices=$("$prec" list --raw-dump 2>/dev/null | EARLIER=$earlier awk '{ print ENVIRON["EARLIER"] $0 }')
	elif [[ $current == -* ]]; then
		choices=$("$prec" "$command" --help | grep -oE '^ {2,6}(-., )?--[a-z-]+' | grep -oE -- '--.*')
	elif ((${#words[@]} == 2)); then
		choices=$commands
	fi

	# bash replaces only what follows the last colon.
	local kept=${current%"${current##*:}"} choice
	COMPREPLY=()
	while read -r choice; do
		[[ $choice && $choice == "$current"* ]] && COMPREPLY+=("${choice#"$kept"}")
	done <<<"$choices"
	return 0
}

complete -o default -F _prec prec
