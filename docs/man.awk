# Turns --help into a manual page. Reads cmd/commands.h, for the summaries, and then the help.

function roff(text) {
	gsub(/\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	gsub(/'/, "\\(aq", text)
	gsub(/`/, "\\(ga", text)
	return "\\&" text
}

function section(name) {
	if (name != current)
		print (current == "EXAMPLES" ? ".fi\n" : "") ".SH " name
	current = name
}

FILENAME != "-" {
	if (split($0, parts, /[(,"]/) > 3 && parts[1] ~ /^\tX$/) {
		split($0, quoted, "\"")
		summaries["prec-" parts[2]] = quoted[2]
		pages = pages (pages ? ",\n" : "") ".BR prec\\-" parts[2] " (1)"
	}
	next
}

FNR == 1 {
	print ".TH " toupper(page) " 1 \"\" \"prec " version "\" \"User Commands\"\n.nh\n.ad l"
	section("NAME")
	print page " \\- " (page == "prec" ? "a sampling profiler that takes perf's flags" : summaries[page])
}

/^Examples:/ { section("EXAMPLES"); print ".nf"; next }
/^$/ { next }
current == "EXAMPLES" && /^  / { print roff(substr($0, 3)); next }
/^(Usage|  or): / { section("SYNOPSIS"); sub(/^[^:]*: */, ""); print roff($0) "\n.br"; next }

# A heading among the options.
/^ [A-Z]/ { section("OPTIONS"); print ".SS " substr($0, 2); next }

# An option or a command, then its description.
/^  +[-a-z]/ {
	section(page == "prec" ? "COMMANDS" : current == "NOTES" ? "NOTES" : "OPTIONS")
	sub(/^ +/, "")
	gap = match($0, /  +/) ? RSTART : length($0) + 1
	print ".TP\n\\fB" roff(substr($0, 1, gap - 1)) "\\fR\n" roff(substr($0, gap + (RLENGTH > 0 ? RLENGTH : 0)))
	next
}
/^  / { sub(/^ +/, ""); print roff($0); next }

{
	section(current == "OPTIONS" || current == "COMMANDS" || current == "NOTES" ? "NOTES" : "DESCRIPTION")
	print ".PP\n" roff($0)
}

END {
	section("SEE ALSO")
	print (page == "prec" ? pages : ".BR prec (1)") "\n.PP\nThe full manual is in share/doc/prec/docs."
}
