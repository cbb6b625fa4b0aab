# Installing, and the packages. Included by the Makefile.

PACKAGES_deb := dpkg-dev
PACKAGES_dist := git

COMMANDS := $(shell sed -n 's/^\tX.\([a-z]*\),.*/\1/p' cmd/commands.h)
MANUALS := prec.1 $(COMMANDS:%=prec-%.1)
SHARE = $(DESTDIR)$(PREFIX)/share
# Each as its source and its place under share/.
COMPLETIONS = prec.bash:bash-completion/completions/prec prec.fish:fish/vendor_completions.d/prec.fish \
	prec.zsh:zsh/$(if $(filter /usr,$(PREFIX)),vendor-completions,site-functions)/_prec

.PHONY: install uninstall deb dist

# The manuals are made from --help, so the two cannot disagree.
$(BUILD)/man/prec%1: $(PROGRAM) docs/man.awk
	@mkdir -p $(@D)
	ARGP_HELP_FMT=rmargin=10000,opt-doc-col=64,no-dup-args-note $(abspath $(PROGRAM)) $(subst -,,$(*:.=)) --help | \
		awk -v page=prec$(*:.=) -v version=$(VERSION) -f docs/man.awk cmd/commands.h - > $@

define INSTALL_FILES
	install -D -m 755 $(PROGRAM) $(DESTDIR)$(PREFIX)/bin/prec
	install -D -m 644 -t $(SHARE)/man/man1 $(filter %.1,$^)
	install -D -m 644 -t $(SHARE)/doc/prec README.md CHANGELOG.md LICENSE
	install -D -m 644 -t $(SHARE)/doc/prec/docs $(wildcard docs/*.md docs/*.png)
	for pair in $(COMPLETIONS); do \
		install -D -m 644 cmd/completion/$${pair%:*} $(SHARE)/$${pair#*:} || exit; \
	done
endef

install: $(PROGRAM) $(MANUALS:%=$(BUILD)/man/%)
	$(INSTALL_FILES)

uninstall:
	rm -f $(DESTDIR)$(PREFIX)/bin/prec $(MANUALS:%=$(SHARE)/man/man1/%)
	for pair in $(COMPLETIONS); do rm -f $(SHARE)/$${pair#*:}; done
	rm -rf $(SHARE)/doc/prec

define DEBIAN_CONTROL
Package: prec
Version: $(VERSION)
Architecture: ARCHITECTURE
Maintainer: The prec authors <prec@example.org>
Section: devel
Priority: optional
Depends: DEPENDS
Recommends: libcapstone4 | libcapstone5, libpfm4
Suggests: libdebuginfod1
Description: sampling profiler with perf's command line
 prec unwinds and names samples while it records them, so that traces are
 small and reports quick.
endef

STAGE = $(abspath $(BUILD))/deb

# dpkg-shlibdeps wants a source package's control file, and takes an empty one.
deb: override DESTDIR = $(STAGE)/debian/prec
deb: override PREFIX = /usr
deb: export DEBIAN_CONTROL := $(DEBIAN_CONTROL)
deb: $(PROGRAM) $(MANUALS:%=$(BUILD)/man/%)
	rm -rf $(STAGE)
	$(INSTALL_FILES)
	cd $(STAGE)/debian/prec && install -d -m 755 DEBIAN && strip usr/bin/prec && \
		gzip -9n usr/share/man/man1/* && mv usr/share/doc/prec/LICENSE usr/share/doc/prec/copyright
	cd $(STAGE) && touch debian/control && \
		depends=$$(dpkg-shlibdeps -O debian/prec/usr/bin/prec) && \
		echo "$$DEBIAN_CONTROL" | sed "s/ARCHITECTURE/$$(dpkg --print-architecture)/; s#DEPENDS#$${depends#*=}#" \
			> debian/prec/DEBIAN/control
	dpkg-deb --root-owner-group --build $(STAGE)/debian/prec $(BUILD)

dist:
	@mkdir -p $(BUILD)
	git archive --prefix=prec-$(VERSION)/ -o $(BUILD)/prec-$(VERSION).tar.gz HEAD
