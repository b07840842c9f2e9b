beneath-json(5)

# NAME

beneath-json - what the verbs of beneath print with --json

# DESCRIPTION

Fields may be added in later releases. The reports of *check* and *export* are
described in *beneath-check*(1) and *beneath-export*(1).

# LIST

Each of *mounts* has *view*, *workspace*, *mount\_point*, *draft*, *opens*,
*read\_only*, *sandbox* and *pid*. A sandbox also has the number of *runs*, and
whether it is *idle*.

Each of *drafts* has *name*, *workspace*, *size* (bytes on disk), *age*
(seconds), *created* and *changed* (seconds since the epoch), *mounted*,
*empty*, *pinned* and *snapshot\_size* (bytes, which drafts share).

# DOCTOR

One object, with *usable* (true or false) and *checks*. Each check has *name*,
*status* and *finding*.

# LOG

One record a line, as in the log's file.

*version*
	Always 1. *beneath log* refuses any other.

*time*
	UTC, in ISO 8601.

*allowed*
	*false* for a refusal.

*operation*
	*create*, *write*, *rename*, *follow*, ...

*path*
	The path that decided, from the workspace's root; absolute if it lies
	outside.

*target*
	A link's text, or *null*.

*reason*, *detail*
	As in the table of docs/log.md; *detail* may be *null*.

*pid*, *command*
	The caller; 0 and *null* if unknown. A program can choose its own *command*.

*count*
	How many occurrences the line stands for.

Bytes that are not UTF-8 appear as U+FFFD, and a field such as *path\_hex* then
has the exact bytes. A text of over 4,096 bytes (less in a small log) loses its
middle.

A record is written at once. Its repeats in the next ten seconds are counted,
and written as one line with the next record after that time, or when the mount
ends.

Before the file reaches half of *log-size*, it is renamed to _NAME_*.1*,
replacing the older part. An eighth of the size is carried over. That share
keeps the earliest records of the last week for each reason, but only 32 from
one minute with the same operation and command.

With *--hosts*, each line has *host*, *port*, *reached* and *refusals*.

# WHY

The answer has *workspace*, *draft*, *path* (after following links), *read* and
*write*. The last two each have *allowed*, *error*, *reason*, *path*, *target*,
*detail*, *origin* and *setting*. For a path that the host has outside the
workspace, *run* says whether a sandbox shows it.

With *--host* it has the fields of *log --hosts*, *workspace* and
*last\_refusal*. *allowed*, *rule*, *origin* and *cause* answer for a new run.
Each of *sandboxes* has *pid* and those four.

# ALLOW

One object, with *workspace*, *hosts* and *sandboxes*. Each sandbox has *pid*
and *error*.

# DIFF

One object, with *draft*, *workspace*, *changes*, *summed* and *history*.

A change has these members:

*path*
	With *path\_hex* beside it if it is not UTF-8.

*status*
	*added*, *deleted*, *modified* or *type-changed*.

*old*, *new*
	Null, or *type* (*file*, *directory*, *link*, *special*), *mode* and *size*.

*renamed\_from*
	Of an addition: the deleted path that it was moved from, or null.

*insertions*, *deletions*, *binary*
	As in *--stat*.

*unread*
	Why the content could not be read, or null.

*seeded*
	Whether the old side is a seed.

*unknown\_name*
	Only there, and true, for a name in a repository's directory that is not
	known to be inert.

*held*, *conflict*
	Why *apply* would hold it back, or stop at it; or null.

Each of *summed* has *path*, *kind* (*repository* or *ignored*), the counts
*added*, *modified* and *deleted*, and *named*: its deletions, held changes and
conflicts, as changes without line counts.

*history* has an object for each repository, with its *path* and four lists:

*refs*
	*name*; *status* (*created*, *moved*, *rewritten*, *deleted*, or *switched*
	for *HEAD*); *old* and *new* (an id, *ref: NAME* or null); *dropped*, the
	commits that a rewritten ref lost; *held* and *conflict*.

*commits*
	*id*, *subject*, *author*, and jj's *change\_id* or null; newest first.

*stashes*
	The same, and *status*: *created* or *deleted*.

*changes*
	jj's: the same, and *status*: *created*, *rewritten* or *abandoned*.

# APPLY, UNDO AND SYNC

One object, on one line:

*draft*, *workspace*
	The name, and the canonical path.

*done*
	*false* after *--dry-run* or a conflict.

*changes*, *held*, *left*, *conflicts*
	Lists of paths; *left* has those that the given paths left out.

Each path has *path* (absolute in a repository outside the workspace), *status*
(*A*, *D*, *M*, or *T* for another type) and *directory*. A held one adds
*reason* and, for people, *detail*. A conflict adds those and *forceable*; its
*reason* is *changed*, *created*, *deleted*, *ref*, *blocked*, *history*
(objects are missing), *moved*, *unreadable*, *needed* (by another draft) or
*markers*. Clashing lines are in *lines*, and a change that was merged has
*merged*. For *sync*, the lists are those of an *apply* after it, and *done* is
false only in a dry run.

With *--as-branch*, the object has *draft*, *workspace*, *done*, *branch*,
*tip*, *commits* (how many are new) and *uncommitted*. It also has the lists
*committed*, *mixed*, *held* and *left*, which *beneath*(1) explains. Each of
their entries has *path* and *detail*.

# CHECKPOINT, HISTORY AND REWIND

*checkpoint --json* gives *checkpoint*. *history --json* gives *draft*,
*workspace*, *size* in bytes, and *checkpoints*, from 0 on:

*number*, *time*, *message*
	The time is in seconds since the epoch.

*cause*
	*request*, *pause*, *start*, *end*, *rewind*, *interrupted*, *unrecorded*;
	or, with nothing before it to reach, *apply*, *begun*, *cleared* or
	*expired*.

*reachable*, *whole*
	Whether a rewind can go there, and whether all that it needs is kept.

*commands*
	The names of the programs that wrote.

*changes*
	*path*, *directory* and *status*: *A*, *D*, *M*, *T*, *?* after an
	interruption, or *R* for a directory with *renamed\_from*.

*rewind --json* gives *draft*, *workspace*, the checkpoints *from* and *to*, the
*checkpoint* that it made, *done*, *whole*, *changes* (*path*, *status*,
*directory*, *merged*) and *left* (*path*, *reason*, *detail*).

The *reason* for which a path is left is one of these:

*conflict*
	The host has changed it too.

*lost*
	Its old content is not kept, or it is a ref or an index whose object git has
	pruned.

*refused*
	A rule covers it.

*with*
	It belongs with another that stays.

# SEE ALSO

*beneath*(1)
