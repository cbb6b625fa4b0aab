# fish completion for prec. Commands, options and events come from prec itself.

function __prec_commands
    prec --help | sed -n '/^Usage/,$s/^  \([a-z]*\)  */\1\t/p'
end

function __prec_command
    set -l word (commandline -opc)[2]
    contains -- "$word" (__prec_commands | cut -f 1); and echo $word; or echo record
end

function __prec_options
    ARGP_HELP_FMT=rmargin=10000 prec (__prec_command) --help |
        sed -nE 's/^ {2,6}(-., )?(--[a-z-]+)[^ ]* */\2\t/p'
end

function __prec_events
    set -l earlier (commandline -ct | string replace -r '[^,{]*$' '')
    printf '%s\n' "$earlier"(prec list --raw-dump 2>/dev/null)
end

complete -c prec -n 'test (count (commandline -opc)) = 1' -a '(__prec_commands)'
complete -c prec -n 'string match -q -- "-*" (commandline -ct)' -a '(__prec_options)'
complete -c prec -s e -l event -x -a '(__prec_events)'
complete -c prec -n 'contains (__prec_command) explain list' -f -a '(__prec_events)'
