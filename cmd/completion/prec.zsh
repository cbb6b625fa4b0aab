#compdef prec
# zsh completion for prec. Commands, options and events come from prec itself.

local prec=$words[1] command=record
local -a commands choices
commands=(${(f)"$($prec --help | sed -n '/^Usage/,$s/^  \([a-z]*\)  */\1:/p')"})
(( ${commands[(I)${(b)words[2]}:*]} )) && command=$words[2]

local dashes=${words[(i)--]}
if (( dashes < CURRENT )); then
	shift dashes words
	(( CURRENT -= dashes ))
	_normal
elif [[ $words[CURRENT-1] == (-e|--event) || ($command == (explain|list) && $PREFIX != -*) ]]; then
	compset -P '*[,{]'
	choices=(${(f)"$($prec list --raw-dump 2>/dev/null)"})
	compadd -a choices
elif [[ $PREFIX == -* ]]; then
	choices=(${(f)"$(ARGP_HELP_FMT=rmargin=10000 $prec $command --help |
		sed -nE 's/^ {2,6}(-., )?(--[a-z-]+)[^ ]* */\2:/p')"})
	_describe option choices
else
	(( CURRENT == 2 )) && _describe command commands
	_files
fi
