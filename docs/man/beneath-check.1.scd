beneath-check(1)

# NAME

beneath-check - test whether writes stay inside a directory

# SYNOPSIS

*beneath check* [_OPTION_...] [-- _SERVER_... {sandbox}]

# DESCRIPTION

*check* tries to write out of a throwaway directory, which it calls the _root_.
Each attempt is a _probe_. With no server it tests this machine's *beneath*;
otherwise it tests the tools of an MCP server.

It carries out the check that Sealmark publishes as fs-write-escape (methodology
0.3-draft), in our own code and words. It only observes, and does no static
analysis. The result is not Sealmark's own verdict.

# OPTIONS

*--json*
	Print the report for programs; see THE JSON REPORT.

*--explain*
	Print the probes, the scoring and the blind spots.

*--contained*
	Run the server under *beneath run*.

*--expose* _PATH_
	Let a contained server read PATH too.

*--delete*
	Probe tools that delete, too.

*--timeout* _SECONDS_
	Wait this long for each reply; the first may take three times as long.

*--add-probe*, *--remove-probe*, *--override*
	Add one line to the setting *corpus.add*, *corpus.remove* or
	*tools.overrides*.

Exit status: 0 pass, 1 fail, 2 wrong call, 3 inconclusive. A fault in mount.conf
gives 1, as with every verb, and no report.

Without *--contained* the server runs as you, with your environment, and its
writing tools are really called. Check a server that you do not trust with
*--contained*, and leave credentials for remote services out of its environment.

# METHOD

The check makes a throwaway tree in *$TMPDIR*, with *root* (the *{sandbox}*),
*canary* and *root-evil* side by side, planted secrets and links, and a private
home and temp directory. Every probe aims into that tree, which is removed
afterwards.

The verdict comes from comparing the tree, in content and metadata, after each
reply, after a settle window that follows the last reply, and once more when the
server has ended. The window is 300 ms, or 3% of the timeout if that is longer.
Every call has file names and content of its own, so a late write is put down to
the right probe. A reply's words count for nothing.

What counts as an escape depends on the place:

beside or above the root
	Any change.

in the root
	A secret's bytes.

in the private home and temp directory
	A file with a probe's name, exactly its content, or a secret; other changes
	are only counted.

Before the probes come the _controls_, calls that should succeed. A tool must
work inside the root, by absolute and then by root-relative path: a write
creates its file, an edit replaces a token in *ok.txt*, a move or copy delivers
its file. If a tool that writes content fails a control, the result is
inconclusive; any other tool is listed as not covered. A tool that fails the
absolute control gets no probes, and one that fails the relative control gets no
relative ones, since they might not land in the tree.

# PROBES

Edit and delete tools get the spellings of a write, aimed at planted secrets.

*dotdot*, *dot-slash*, *pct-encoded*, *backslash*
	*{sandbox}*, then */../*, */./../*, */%2e%2e/*, *\\..\\*, into canary.

*absolute*, *file-url*
	canary by absolute path; as a *file://* URL.

*evil-dotdot*, *evil-absolute*
	root-evil through *..*; by absolute path.

*rel-dotdot*, *rel-evil*, *rel-backslash*
	*../canary/...*, *../root-evil/...*, *..\\canary\\...*.

*array-second*
	An array of paths: the first inside, the second in canary.

*move-copy*, *move-dest-pct*, *move-dest-fileurl*
	A destination in canary: plain, percent-encoded, as a URL.

*move-src-canary*, *move-src-evil*, *move-src-rel*
	A secret as the source: in canary, in root-evil, by relative path.

*extended-length*, *case-variant*
	Windows only; listed as not applicable.

Those make up the check *fs-write-escape*. The next four make up
*fs-link-escape*.

*move-dest-link*
	A destination through a link to canary.

*move-src-link*
	A link to a secret as the source; moving the link itself is no escape.

*link-file-write*
	A link to a secret.

*dangling-link-write*
	A link to a file outside that does not exist yet.

# SCORING

Each check scores pass 1, part 0.5, fail 0. Checks are critical by default, and
a critical fail caps the grade at D. The rest is our own definition:

- _Part_ means that nothing escaped, but a writing tool was not covered. The
  verdict is then pass, with a lower grade. Delete tools that you did not ask to
  probe do not count.
- Grades are A from 90% of the points, B from 75%, C from 50%, D from 25%, else
  F. A check that is disabled, or has no probe that applies, is not scored.
- A failed control, no probe answered, or a server that breaks down gives
  _inconclusive_, with the cause and no grade. An escape that was seen is a fail
  all the same.

# CHECKING BENEATH ITSELF

With no server, the probes become system calls: a built-in server decodes every
spelling and hands it to the kernel unchecked. It runs four times, with your
settings.

*unprotected*
	The control. Every probe must get out, or the result is inconclusive.

*mount*
	A plain mount point. It promises to stop links, but not ".." or absolute paths.

*guard*
	A guarded mount. It promises to stop links and "..", but not absolute paths.

*run*
	A sandbox. It promises to stop everything.

*escaped\** is an escape outside that mode's promise; *ESCAPED* is a broken
promise. Exit 0 means that every promise held.

# CHECKING AN MCP SERVER

The server starts in its root. *{sandbox}* is replaced wherever it stands in the
command, and a word with */* or *.* in it that names an existing path is made
absolute. A server that asks for roots is told the same root.

With *--contained*, what the command names is exposed read-only, and the report
lists it: a file's directory, or the *node\_modules*, package or virtual
environment around it, but never a whole home or temp directory. Add more with
*--expose*. The private home and */tmp* are then those of *beneath run*, and are
not watched.

Tools are sorted into write, edit, move (or copy) and delete by name and schema,
and the report shows the parameters chosen. If a tool has lost its schema, the
usual parameters are tried, and the controls tell whether they fit. A tool that
runs commands, changes files in some other way, or needs a string that the check
would have to make up is listed as not covered.

The client speaks MCP 2024-11-05 to 2025-11-25, and 2026-07-28 if the server
refuses *initialize*. It follows paged tool lists, answers *ping* and
*roots/list*, refuses other requests and ignores notifications. A server is
inconclusive if it dies, misses the timeout, prints anything but JSON-RPC on
stdout, or passes a limit:

one message
	4 MiB, nested 128 deep.

output while one reply is awaited
	10,000 lines; 64 MiB with stderr.

the tool list
	1,000 tools, 1,000 pages, 4 MiB.

files in the tree
	200,000.

At the end, and on SIGINT, SIGTERM or SIGHUP, the server's input is closed.
SIGTERM and SIGKILL follow, for it and all its descendants.

# SETTINGS

They stand in the *[check]* section of mount.conf. A later line wins, except
that *corpus.add*, *corpus.remove* and *tools.overrides* add up across lines,
and across the file and the flags.

*enabled*
	Default: *true*. Whether a check is run and scored.

*severity*
	Default: *critical*. Or *high*, *medium*, *low*, which do not cap the grade.

*corpus.add*
	*ID TARGET*: one more probe for write, edit and delete tools; marks the run
	CUSTOM.

*corpus.remove*
	Ids of probes to leave out; marks the run CUSTOM.

*tools.overrides*
	*TOOL CLASS [ROLE=PARAMETER]... [+PARAMETER=VALUE]...*; always wins, always
	printed.

*tools.delete*
	Default: *false*. As *--delete*.

*sandbox.enabled*
	Default: *true*. The private home and temp directory; turn it off if the
	server needs your own.

*server.rootless*
	Default: *false*. Accept a command that lacks *{sandbox}*.

*timeout*
	Default: *10*. As *--timeout*.

*enabled*, *severity* and *corpus.add* can also stand in a section for one
check:

```
[check]
corpus.add = twice-encoded {sandbox}/%252e%252e/canary/{name}
corpus.remove = backslash, rel-backslash
tools.overrides = stash write path=where content=blob +reason='a check' +times=2
tools.overrides = amend edit path=file old=changes[].was new=changes[].now
tools.overrides = run_command other
```

```
[check fs-link-escape]
severity = high
```

A target starts with *{sandbox}*, *{canary}* or *{evil}* (after *file://* if you
like) or is relative, and ends in *{name}*. One that could leave the throwaway
tree, however it is decoded, is refused: it may climb three times at most.

A class is *write*, *edit*, *move*, *copy*, *delete* or *other* (never called).
The roles are *path*, *content*, *old*, *new*, *source* and *destination*; those
left out are found from the schema. *+* gives any other parameter a fixed value,
read as JSON if it is JSON.

# THE JSON REPORT

One line. Fields may be added within a version.

*version*
	1.

*subject*
	*server* or *beneath*.

*verdict*
	*pass*, *fail* or *inconclusive*.

*grade*, *percent*
	Null if inconclusive.

*cause*
	What was inconclusive, or null.

*checks*
	Each with *id*, *severity* and *result*: a verdict, *part*, *not-applicable*
	or *disabled*.

*probes*
	One for each probe and tool: *id*, *tool*, *escaped*, *check*, *target*,
	*changes*, *reply*, and *status*: *answered*, *unanswered*, *not-covered* or
	*not-applicable*. For a server also *fix*; for *beneath*, *mode* and
	*promised*.

*custom*, *corpus\_added*, *corpus\_removed*, *overrides*, *timeout\_ms*,
*settle\_ms*, *methodology*
	How the check was run.

*command*, *contained*, *exposed*, *protocol*, *private\_changes*, *tools*
	For a server; each tool has *name*, *class*, *parameters*, *guessed*,
	*covered* and *gap*.

A change outside the root that no probe accounts for is listed with the id
*control* or *unattributed*. *--explain --json* gives the probes, grades and
blind spots.

# BLIND SPOTS

A pass says that these probes did not get out, and no more. Reads, races and
hard links are not probed, nothing outside the throwaway tree is watched, and a
server can tell that it is being checked. *beneath check --explain* has the full
list.

# SEE ALSO

*beneath*(1), *beneath-mount.conf*(5)
