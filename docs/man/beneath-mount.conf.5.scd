beneath-mount.conf(5)

# NAME

beneath-mount.conf - settings of beneath

# SYNOPSIS

_$XDG_CONFIG_HOME/beneath/mount.conf_++
_/etc/beneath/mount.conf_

# DESCRIPTION

*beneath*(1) starts from its built-in defaults, which _share/beneath/mount.conf_
shows. It then reads one file: the one that *--config* names, else the user's,
else the system's, which lies under the installation's prefix unless that is
_/usr_. The user's is in _~/.config_ if $XDG_CONFIG_HOME is unset or relative. Then
comes the section that *--profile* names, first the built-in one and then the
file's. Last come the flags, from left to right. A file in the workspace is never
read unless you name it.

A later single value replaces an earlier one. A list grows by one entry with each
line or flag; _KEY_ *-=* _ENTRY_ takes an entry out, a default too.
It is an error if that entry is not there. An entry is never doubled, so a copy
of the shipped file changes nothing, and deleting a line from that copy does not
drop a default.

Each key is also a flag, and a switch has both --KEY and --no-KEY. The
exceptions are *system* and the keys after it in [run], and those of [check],
some of which have flags under other names.

An unknown key or section, a bad value, or a single value that is set twice is an
error that names the file and line. That holds in every profile, used or not, and for
a file that exists but cannot be read. Nothing is then mounted, and the status is 1,
or 125 from *run*.

# SYNTAX

A line is _KEY_ *=* _VALUE_ or *[*_SECTION_*]*. A key stands in its own section, in
a profile, or above the first section. Letter case of keys, indentation, CRLF and
a BOM are ignored. A comment starts with # or ; at the start of a line or after
white space. Single or double quotes keep a value whole; nothing is escaped inside
them. In a key, \_ stands for -. An empty value adds nothing to a list, and unsets
*log* and *home*; as a flag's value it is a wrong call.

Switches
	yes, on, true or 1; no, off, false or 0.

Sizes
	Bytes, or K, M, G or T in powers of 1024, as in 64K, 1.5G or 2 MiB.

Paths
	May start with ~, $HOME, $XDG_CONFIG_HOME, $XDG_CACHE_HOME or
	$XDG_DATA_HOME. A relative path starts at the file's directory, or for a
	flag at the current one.

Patterns
	As in *gitignore*(5), from the workspace's root. One that holds a space,
	a comma, ; or # must be quoted. See PATTERNS.

Globs
	Matched against a path as the log has it: from the workspace's root, or
	absolute. \* takes slashes too, and a glob may start as a path does.

*version*, above the first section, is the file's format: 1, which is assumed if it is
missing. Any other is refused.

# PATTERNS

Patterns match bytes, so letter case counts and "?" is one byte. The last one
that matches decides. A pattern that starts with "!" takes a match back, also as
a flag's value. As in git, it cannot take back what lies beneath a matched
directory: write *keys/\**, not *keys*, before *!keys/public*. Only
*protect-untracked* makes an exception.

git passes over a pattern that makes no sense. Here that would be a rule that
protects nothing, so these are refused:

*hide = a b*, *hide = a,b*, *hide = a;b*, *hide = a #b*
	Write one pattern a line, in quotes if it holds those characters; a comment
	as *a # b*.

*\*.{pem,key}*
	Write one pattern for each.

*~/project/.env*, or the workspace's own absolute path
	Write */.env*; *./.env* means the same.

*a[*, *a\\*, *#a*
	Write *a\\[*, *a\\\\*, *\\#a*.

*../a*, *a//b*
	No path in a view looks like this.

# [rules]

*hide* = _PATTERN_
	A list. Absent from listings and lookups, and cannot be created.

*deny* = _PATTERN_
	A list. True metadata, but no content.

*protect* = _PATTERN_
	A list. Readable, but not created, changed, removed or replaced.

*protect-untracked* = _PATTERN_
	A list. Protected, but a change to a file that git or jj tracks is allowed
	and logged. By default _.envrc_, _.mcp.json_, and editors' and agents'
	settings, at the root. A "!" pattern that names each directory on its way,
	such as the default !/.claude/worktrees/, takes back a part of a covered
	directory. The directories on that way can then be made.

*protect-repositories* = yes
	Protect the hooks, config and pointers of the git and jj repositories that
	the view did not itself make.

*create-outward-links* = allow
	Or refuse. A link that leads out of the view is live on the host.

# [view]

*read-only* = no
	Refuse every change.

*follow* = _DIR_
	A list. An outward link that ends under _DIR_ may be followed: under *run*
	to read, under *mount* only to run or stat.

*links* = shown
	With opaque, an outward link's text cannot be read either. That breaks git
	and jj on such links.

*opens* = auto
	With checked, each open is judged. With cached it is faster, but a refusal
	may come at the read or write. auto is checked for *mount*, cached for *run*
	unless something is denied.

*log* = _FILE_
	The audit log. By default each workspace has one in the state directory.

*log-size* = 8M
	How large the log may grow; at least 4K.

*cache-seconds* = 600
	How long the kernel trusts attributes and content in a watched directory;
	up to 86400.

*poll-microseconds* = 200
	How long the daemon looks for a next request before it sleeps; up to 100000.

# [mount]

*guard* = no
	Put the view inside the mount point, so that writes through .. are refused.

*foreground* = no
	Serve from the calling process.

*allow-other* = no
	Let other users in.

*allow-special* = no
	Let device nodes and setuid or setgid files be made.

*seen-at* = _PATH_
	A list. Where containers bind the view.

# [run]

*network* = yes
	With no, the command reaches no network, and no local service on one.

*allow-host* = _ENTRY_
	A list. Once it has had an entry, the network is closed but for those it has.
	An entry is a name, an address, \*._DOMAIN_ for subdomains or \* for any public
	host; then :_PORT_ or :\*, without which 80 and 443 are meant. @_NAME_ is a set.

*host-port* = _PORT_, *publish* = _PORT_
	Lists. Loopback ports of the host's to bring into a closed network, and of the
	sandbox's to show on the host.

*proxy-connections* = 512
	How many connections the proxy serves at once, those of ports included.

*proxy-timeout* = 60
	Seconds that it waits for a host to take a call, or for a client to read.

*expose* = _PATH_, *expose-rw* = _PATH_
	Lists. More host paths: read-only, and writable under no rule or draft.

*home* = _NAME_
	A private home that workspaces share. By default each has its own.

*keep-warm* = 0
	For how many seconds the daemon and the kernel's caches wait for a next run;
	at most a day.

*tmp-size* = 0
	How much each in-memory directory may hold. With 0, half of the memory.

*ssh-agent* = no
	Pass the SSH agent's socket and the known hosts, never keys.

*gpg-agent* = no
	Pass the GnuPG agent's restricted socket and the public keys.

*top* = no
	Take the top of the git or jj checkout for the workspace.

*quiet* = no
	Give no advice. Refusals and errors are still named.

*repo* = no
	Serve the repository of a linked git worktree or a second jj workspace.

*env* = _NAME_[=_VALUE_]
	A list. Variables to pass or set.

*clear-env* = no
	Start from a minimal environment.

*system* = _PATH_, *toolchains* = _PATH_
	Lists. The system's and the user's programs and their settings, read-only
	where they exist.

*caches* = _DIR_
	A list. Package caches, copy-on-write where they exist.

*tool-variables* = _NAME_
	A list. Variables whose paths are shown as toolchains are.

*dotfiles* = _PATH_
	A list. A program's settings, read-only and less credentials. _DIR_/\* shows
	each name in _DIR_ that has no leading dot, and leaves _DIR_ writable.

*carry* = _FILE_ _MEMBER_...
	A list. An object in a JSON file of the home. Its members, less credentials,
	are copied into that file in the private home. $WORKSPACE stands for the
	workspace's path. While another run uses that private home nothing is
	copied, and *run* says so if a member differs.

*copies* = _PATH_
	A list. Untracked directories of the workspace, and files of the home, of
	which each sandbox gets a copy in memory. By default _.husky/\__. What is
	written there is not kept; a directory's changes are named as the run ends.

*credentials* = _GLOB_
	A list. Never shown because a variable or a link leads there, and never
	suggested without a warning.

*routine* = _GLOB_
	A list. Logged, but not named when a run ends.

*advice* = _COMMAND_ _GLOB_ _TEXT_
	A list. What to say when such a program was refused such a path or key of
	git's config, or missed the path. The last that fits is taken.

# [draft]

*quota* = 0
	How much a draft may hold; 0 for no limit.

*pin* = no
	Whether a new draft is pinned.

# [history]

*record* = no
	Whether *run* and *mount* keep a history of the workspace itself. The agents'
	profiles say yes.

*history-size* = 2G
	How much each history may hold. With 0 a draft keeps none.

*history-days* = 30
	For how long it is kept; 0 for no limit.

*checkpoint-pause* = 1000
	After how many milliseconds without a change a checkpoint is made; 0 for never.

# [export]

*from* = _DIR_
	A list. Directories that *export* may read from.

*max-bytes* = 10M
	The largest file that it reads.

# [check]

The first three may also stand in *[check fs-write-escape]* or
*[check fs-link-escape]*, for that check alone. *beneath-check*(1) has the details.

*enabled* = yes
	Whether the check is run.

*severity* = critical
	Or high, medium or low. A critical failure caps the grade at D.

*corpus.add* = _ID_ _TARGET_, *corpus.remove* = _ID_
	Lists. Probes to add and to leave out. Either marks the run CUSTOM.

*timeout* = 10
	Seconds to wait for each reply.

*sandbox.enabled* = yes
	Give the server a private home and temp directory.

*server.rootless* = no
	Accept a server command that lacks {sandbox}.

*tools.delete* = no
	Probe tools that delete, too.

*tools.overrides* = _TOOL_ _CLASS_ _ROLE_=_PARAMETER_...
	A list. A tool's class and parameters, whatever its name and schema suggest.

# [hosts NAME]

Defines the set @_NAME_, or adds to it, with *allow-host* lines. Built in are claude,
codex, gemini and opencode, with each agent's API and login hosts, and none.

# [profile NAME]

Takes any key but those of *[check]*, and applies with *--profile* _NAME_. Profiles
for common coding agents are built in; one of the same name adds to such a profile.

# LIMITS

A file holds up to 1 MiB. A list holds up to 50,000 patterns, of which 1,000 may
differ only in their wildcards. A pattern has up to 16,384 bytes, and from its
first name with a wildcard up to 1,024 bytes and 60 names.

Matching never backtracks further than the latest *\**. Each pattern is filed
under a literal piece of itself, so a path is tried against only the few that it
could match.

# EXAMPLE

```
[rules]
hide = .env
deny = *.pem

[run]
toolchains -= ~/.nvm

[profile review]
read-only = yes
network = no
```

# SEE ALSO

*beneath*(1), *beneath-check*(1), *gitignore*(5)
