beneath(1)

# NAME

beneath - mount a view of a workspace that nothing can be written out of

# SYNOPSIS

*beneath* _VERB_ [_OPTION_...] [_ARGUMENT_...]++
*beneath* [_VERB_] *--help*++
*beneath* *--version*

# DESCRIPTION

*beneath* shows a directory, the _workspace_, through FUSE. In that _view_, links
that stay inside work as usual. Going through a link that leads out, or changing a
file that has a hard link outside, gets EACCES and a line in the audit log.

*mount* protects a program that opens the path it was handed, and a host whose
container binds the view. No filesystem sees a write by absolute path to somewhere
else; *run* stops that too, and holds against a hostile program's file access.
Network services stay reachable unless *--allow-host* or *--no-network* is given.

Writes go straight to the workspace, or with *--draft* to a _draft_: a named
copy-on-write layer, which is reviewed and then applied or discarded. A draft has a
_history_ of numbered _checkpoints_, and with *--record* so has the workspace.

The _host_ is everything outside the view or the sandbox, and the _daemon_ is
the process that serves a view. A _guard_ is a stack of empty, unwritable
directories above a view, which refuses writes through "..". A _pinned_ draft
stands on a _snapshot_ of the workspace; a _live_ one shows the host's current
files where it has not changed them.

This page is for looking things up. The README and the pages in docs/, which the
Debian package puts in /usr/share/doc/beneath, are the place to start.

# VERBS

## run

*beneath run* [_OPTION_...] [-- _COMMAND_...]

Runs _COMMAND_ in a sandbox in which the view stands at the workspace's own path.
System directories and toolchains are read-only; _/tmp_ and the home directory's
dot-names are private. On a terminal, with no _COMMAND_, it starts your shell. When
it ends, it names what was refused, and what was looked for that only the host has.
Takes the options for rules, views, drafts and history, and:

*--top*
	Take the top of the git or jj checkout for the workspace. The command still
	starts where you are.

*--quiet*
	Give no advice. Refusals, warnings and errors are still printed.

*--no-network*
	Cut the command off from the network.

*--allow-host* _NAME_[:_PORT_]
	Close the network but for this host, which is reached through a proxy.
	Without a port, 80 and 443 are meant. \*._DOMAIN_ covers subdomains, and
	@_NAME_ is a set, such as @claude; see *beneath-mount.conf*(5). Uploads to an
	allowed host and domain fronting are not stopped.

*--host-port* _PORT_, *--publish* _PORT_
	In a closed network, bring a loopback port of the host's inside, or show one
	of the sandbox's on the host's loopback.

*--proxy-connections* _N_, *--proxy-timeout* _SECONDS_
	How many connections the proxy serves at once; how long it waits for a host
	to take a call, or for a client to read.

*--expose* _PATH_, *--expose-rw* _PATH_
	Show a host path: read-only, or writable and under no rule.

*--throwaway*
	Use a draft that is dropped at exit. After a crash, the next *list*, or *run*
	or *mount* of the workspace, drops it.

*--repo*
	Serve the repository of a linked git worktree or a second jj workspace.

*--home* _NAME_
	Use a private home that workspaces share.

*--keep-warm* _SECONDS_
	Keep the daemon and the kernel's caches for a next run. Runs with equal
	views always share a daemon while they overlap.

*--tmp-size* _SIZE_
	How much each in-memory directory, such as _/tmp_, may hold. It also makes
	_/dev_ read-only. Without it, each may take half of the memory.

*--ssh-agent*
	Pass the SSH agent's socket and the known hosts, never keys.

*--gpg-agent*
	Pass the GnuPG agent's restricted socket and the public keys, for signing.

*--env* _NAME_[=_VALUE_], *--clear-env*
	Pass or set a variable; start from a minimal environment.

THE SANDBOX and THE PROXY, below, have the details.

## mount

*beneath mount* [_OPTION_...] _WORKSPACE_ [_MOUNTPOINT_]

Returns when the view is usable, and prints its path. With no _MOUNTPOINT_ the view
stands beneath a guard.
Takes the options for rules, views, drafts and history, and:

*--guard*
	Make _MOUNTPOINT_ a guard that holds the view.

*--foreground*
	Serve from this process, until unmounted.

*--allow-other*
	Let other users in.

*--allow-special*
	Let device nodes and setuid or setgid files be made.

*--seen-at* _PATH_
	Where a container binds the view, so that absolute links made there count
	as inside.

*mount -t fuse.beneath* and *fstab*(5) take the same options without their dashes,
and ro for read-only.

The mount has the type *fuse.beneath*, and is *nosuid* and *nodev*. With
*--allow-other*, permissions hold for each caller, and a root daemon gives new
files to the caller.

## stop

*beneath stop* [*--all*]

Ends the workspace's idle daemons, which *--keep-warm* left. Those in use go on.

*--all*
	End those of every workspace.

An idle daemon also ends by itself: when its workspace is removed or moved; when
*apply*, *undo*, *discard*, *seed* or *mount* needs its draft; and when a run
for the same draft, or likewise for none, comes with other settings or an
upgraded program. A daemon through which a repository was made never waits, so
that the next run finds that repository protected.

## unmount

*beneath unmount* _VIEW_

Unmounts a view, also one whose daemon has died, and waits until the daemon has
ended. A busy view is refused. SIGTERM to the daemon unmounts it, busy or not.

No verb waits more than some seconds for a daemon that is stopped or stuck,
unless the verb's path leads into the view through a link. It names that daemon,
and *unmount* goes ahead.

*--lazy*
	Detach a busy view now; its daemon ends with its last user.

## list

*beneath list* [*-C* _DIR_] [*--json*]

Lists mounts, sandboxes and drafts, of every workspace or of the one that *-C*
names, and clears dead mounts.

It finds the mounts and sandboxes that were started with the same
*$XDG\_RUNTIME\_DIR*. For each draft it shows the size, the age, whether it is
mounted, and the size of its snapshot.

## log

*beneath log* [_OPTION_...]

Shows what was refused in the workspace that *-C* names, or else in the nearest
directory at or above the current one that has been mounted. A view stands for
its workspace. *--log* reads another log.

*-f*, *--follow*
	Go on as records arrive.

*--hosts*
	List the hosts that were reached or refused under an allow-list.

## why

*beneath why* [_OPTION_...] _PATH_

Says what reading and writing _PATH_ would get, which rule or link decides, and the
setting that changes it. Takes the options for rules.

*--host*
	The argument is _NAME_[:_PORT_] or a URL. Says whether a new run, and each
	running one, may call it. Takes *--allow-host* and *--no-network*.

With *--host*, no name is looked up. The flag can be left out before NAME:PORT,
a URL, or a logged host that names no file.

## allow

*beneath allow* [_OPTION_...] _NAME_[:_PORT_]...

Adds hosts to the allow-lists of the workspace's running sandboxes, until they end.
It works only from outside a sandbox, and exits with 1 if no running sandbox has an
allow-list.

## doctor

*beneath doctor*

Tries each thing that *beneath* needs of this machine, and gives the remedy for what
fails.

It exits with 1 if any check is *broken*.

The remedies for AppArmor follow its published profiles, and have not been run.
Ubuntu's profile for bubblewrap covers only _/usr/bin/bwrap_, and under it root
cannot use *run*. From 25.04, a profile for *fusermount3* limits mount points to
your home, _/mnt_, _/media_, _/tmp_ and _/run/user/UID_. If a mount is refused,
point *XDG_RUNTIME_DIR* into your home.

*fuse*
	Tries a mount, and a write through it.
	If that fails: *broken*.

*bubblewrap*
	Tries *bwrap --version*.
	If that fails: *broken*; *mount* still works.

*user-namespaces*
	Tries a bare sandbox, and recognises Ubuntu's AppArmor restriction.
	If that fails: *broken*; *mount* still works.

*openat2*
	Tries the system call.
	If that fails: *limited*, since paths are resolved more slowly.

*caller-intent*
	Tries reading a process's system call, and recognises Yama's restriction.
	If that fails: *limited*, since under *mount*, outward links cannot be read.

*inotify*
	Tries a watch, and the limit on watches.
	If that fails: *limited*, since the view is slower and the host's changes show late.

*landlock*
	Asks for its version.
	If that fails: *limited*, since abstract sockets can be reached.

*sandbox*
	Tries *run*, with a write inside and one outside.
	If that fails: *broken*.

## diff

*beneath diff* [_OPTION_...] _DRAFT_ [_PATH_...]++
*beneath diff* [_OPTION_...] [_DRAFT_] *--from* _N_ [*--to* _N_] [_PATH_...]

Prints a draft's changes as a patch that *git apply* accepts. A summary follows, with
the draft's commits, refs, stashes and jj changes.

*--stat*, *--name-status*
	Count each file's changed lines, or only list the paths.

*--all*
	Show ignored files in full, and every commit.

*--text*
	Take no file for binary.

*--color* auto|always|never
	When to colour the output.

*--exit-code*
	Exit with 1 if anything has changed.

*--from* _N_, *--to* _N_
	Show what changed between two checkpoints, or since the first. With no
	_DRAFT_ they are those of the workspace's recorded runs.

*--name-status* prints A, D, M or T (another type), a tab and the path; a rename
is a D and an A. *--text* is for files with NUL bytes. Without *--all*, at most
50 commits or new refs are listed. The old side of a seeded file is the seed.
The time that *diff* takes depends on the changes and not on the workspace,
except for one pass over git's index when an ignored file has changed.

On a terminal, or in colour, control characters and those that reorder text are
written as \\xNN, and binary content is left out. Redirect the output to get a
patch that applies. On a terminal the output goes through a pager, and is
coloured unless *NO\_COLOR* is set.

The summary goes to standard error, or with *--stat* to standard output. Its
history lists each ref that the draft created, moved, rewrote or deleted, the
commits that none of the host's refs reach, stashes, and jj's changes. It is
left out when paths are named. With reftable only the top stash is listed, and
refs are compared with the host's present ones, even where the host has moved
them since. A deleted directory is named once.

A file counts as ignored only if *.gitignore* and *.git/info/exclude* say so
both in the workspace and in the draft, and neither git nor jj tracks it on
either side. Where that cannot be told, the file is shown. Your global excludes
file is not read.

Content that cannot be read, or is over 256 MiB, is left out, with a message.
*diff* then exits with 1, and *git apply* refuses the patch. Binary patches
carry SHA-1 hashes, which *git apply* does not take in a SHA-256 repository. Nor
does it take names that git forbids, such as *.GIT*, or make room for a file by
removing a directory that holds an empty one. *beneath apply* has none of these
limits.

## apply

*beneath apply* [_OPTION_...] _DRAFT_ [_PATH_...]

Writes a draft's changes to the workspace. If the host has changed one of the same
paths, it lists the conflicts and changes nothing. Changes to protected paths, new
outward links and setuid bits are held in the draft. If it is interrupted, running
it again finishes. It takes the options for rules, which add to those that the draft
was ever mounted with.

*-n*, *--dry-run*
	Say what would happen, do nothing, and exit as the real run would. The draft
	may be mounted.

*-v*, *--verbose*
	List every path. Otherwise a long list is cut short, but shows each deletion.

*--force*
	Take the draft's side in a conflict, but never for a ref that the host has
	moved. What can be merged still is. *undo* gives the host's side back.

*--merge*
	Merge text that both sides have changed. A pinned draft always does.

*--as-branch* _NAME_
	Make a git branch of the draft's commits, with one more for its uncommitted
	work. The workspace's files, index and HEAD stay as they are.

*--allow* _PATTERN_
	Let matching held changes through.

The exit status is 0 when all that was not held back has been applied, and 1 for
a conflict or a failure. APPLYING A DRAFT, below, has the details.

## sync

*beneath sync* [_OPTION_...] _DRAFT_

Moves a pinned draft onto the workspace as it is now. Where both have changed the
same lines it leaves conflict markers in the draft, and exits with 1. Takes
*--dry-run* and *--verbose*, as *apply* does.

## undo

*beneath undo* [_OPTION_...] _DRAFT_

Puts back what the last *apply* replaced, unless the host has changed it since.
Run again, it takes back the *apply* before that one.
Takes *--dry-run* and *--verbose*, as *apply* does.

The objects that the *apply* added to a repository stay if the repository or
another draft has been used since, because something may now name them. *undo*
refuses to remove a file that another draft shows in a renamed directory, and to
bring back a ref whose history has been pruned. A replaced file that had other
hard links comes back as a copy. After a merge is undone, the host has its own
version again, and the draft has the merged one. What each *apply* replaced is
kept, and counts in the draft's size, until *discard*.

## discard

*beneath discard* [*--force*] _DRAFT_...

Drops drafts, with all their changes. One whose *apply* or *undo* stopped part of
the way is kept, unless *--force* is given. If one cannot be dropped, none is.

A mounted draft is refused. The records for *undo* and the history go with the
draft. *-C* may name a workspace that no longer exists.

## seed

*beneath seed* [_OPTION_...] _DRAFT_

Copies files into a draft as its baseline, by the options for drafts. A link or a
special file in a seed aborts the whole import.

SEEDS, below, has the details.

## checkpoint

*beneath checkpoint* [_OPTION_...] [_DRAFT_]

Makes a checkpoint of a draft, or with no _DRAFT_ of the workspace's recorded runs,
and prints its number. If nothing has changed, the latest checkpoint gets the message,
and its number is printed.

*-m*, *--message* _TEXT_
	Say what it is, for *history*.

## history

*beneath history* [_OPTION_...] [_DRAFT_]

Lists the checkpoints, with the commands that wrote and the paths that changed, and
marks those that are no longer whole.

*-v*, *--verbose*
	List every path.

*--clear*
	Delete the history. With *--dry-run*, only say how much would go.

## rewind

*beneath rewind* [_OPTION_...] [_DRAFT_] *--to* _N_ [_PATH_...]

Brings back content, names, modes, links and repositories as they were at checkpoint
_N_, also under a running command. 0 is the start. A rewind is itself a checkpoint.
The host's own edits stay; where it has changed the same file they are merged. If a
path cannot be brought back, nothing is changed. Takes the options for rules, and
*--dry-run* and *--verbose*, as *apply* does.

*--partial*
	Bring back what can be, and leave the rest.

HISTORY, below, has the details.

## export

*beneath export* [_OPTION_...] _PATH_

Writes one regular file to standard output, if the absolute _PATH_ stays inside an
allowed directory and the file begins as a PNG, JPEG, GIF or WebP image does.

*beneath-export*(1) has its options, checks and limits.

## check

*beneath check* [_OPTION_...] [-- _SERVER_... {sandbox}]

Tries to write out of a throwaway directory: through each of this machine's kinds of
mount, or through the tools of an MCP server.

*beneath-check*(1) has its options, method and settings.

# OPTIONS

*beneath* _VERB_ *--help* lists those that a verb takes. Options cannot be
abbreviated. A value that begins with two dashes is joined to its option by "=".
*beneath-mount.conf*(5) has the defaults and more detail; a switch that it can turn
on is turned off by "no-" before its name.

*-C*, *--workspace* _DIR_
	The workspace, if not the current directory.

*--json*
	Print JSON, for programs; see *beneath-json*(5).

*--config* _FILE_
	Read this file, not the user's or the system's _mount.conf_.

*--profile* _NAME_
	Apply that profile of _mount.conf_.

## Rules

A _PATTERN_ is as in *gitignore*(5), from the workspace's root.

*--hide* _PATTERN_
	Absent from listings and lookups, and cannot be created.

*--deny* _PATTERN_
	True metadata, but no content.

*--protect* _PATTERN_
	Readable, but not created, changed, removed or replaced.

*--protect-untracked* _PATTERN_
	The same, but a change to a tracked file is only logged.

*--no-protect-repositories*
	Let git's and jj's hooks and config be changed.

*--create-outward-links* allow|refuse
	Whether links that lead out may be made. They are live on the host.

*--read-only*
	Refuse every change.

*--follow* _DIR_
	Let links that end under _DIR_ be followed, but never to write.

*--links* shown|opaque
	Whether an outward link's text can be read.

*--log* _FILE_
	Where the audit log is kept.

## Views

*--opens* checked|cached|auto
	Judge each open, or, which is faster, only reads and writes.

*--log-size* _SIZE_
	How large the audit log may grow.

*--cache-seconds* _N_
	How long the kernel trusts what it has seen.

*--poll-microseconds* _N_
	How long the daemon looks for a request before it sleeps.

## Drafts

*--draft* _NAME_
	Use this draft. *mount* and *run* make it if it is new.

*--quota* _SIZE_
	How much the draft may hold before writes get ENOSPC. A write to a mapped
	file cannot be told so; its loss is logged, and *run* names the file.

*--pin*
	Have a new draft keep the workspace as it is now, whatever the host does next.

*--empty*
	Give a new draft nothing beneath it.

*--seed* _PATH_[=_DEST_]
	Copy a host file or tree into the draft.

*--seed-config* _FILE_
	Read seeds from _FILE_.

*--seed-from* _DRAFT_[:_PATH_]
	Seed from another draft; with no _PATH_, fork it.

*--seed-at* _N_
	Fork that draft as it was at checkpoint _N_.

## History

*--record*
	Keep what is changed in the workspace itself, so that *rewind* can bring it
	back. A draft needs no flag for that.

*--history-size* _SIZE_, *--history-days* _N_
	How much a history may hold, and for how long.

*--checkpoint-pause* _MILLISECONDS_
	How long a pause in writing makes a checkpoint.

# THE SANDBOX

## Signals, the terminal and the end

- The exit status is the command's. If a signal kills the command, *run* dies of
  the same signal.
- Signals sent to *run* go to the command. When the command stops, *run* stops.
  SIGSTOP cannot be passed on, so it stops only *run*; send SIGTSTP.
- Pipes and files pass as they are. A terminal does not: the command gets one of
  its own, and *run* relays keys, output and the window's size. Ctrl-C, Ctrl-Z,
  *fg* and *bg* work. In a pipeline or in the background, the keyboard is left
  alone until the command needs it.
- Without *--keep-warm*, nothing stays mounted or running after the last run,
  even after SIGKILL. A dead mount is left only if the daemon is killed too, in
  its first tenth of a second. The next *run*, *mount* or *list* clears it.
- A daemon that several runs share stays in the cgroup of the run that started
  it.

## Variables

The environment passes, except for variables that point to a hidden socket
(*SSH\_AUTH\_SOCK*, *DISPLAY*, *DOCKER\_HOST* and others) and a *TMPDIR* that
does not exist. With *--clear-env*, only *HOME*, *PATH*, *TERM*, *LANG*, *USER*
and *LOGNAME* pass.

## Exposed paths

- Exposing a directory above the workspace shows its other content. The view
  stays on top of it.
- A host's socket in the workspace can be reached once it is exposed by name,
  until the host replaces it. That takes a bubblewrap with the option
  --ro-bind-fd, such as 0.10.
- The state, runtime and config directories of *beneath* appear empty in
  whatever is exposed.
- A path is never exposed by way of a link in the workspace or in a writable
  directory, since an earlier command could have made that link.

## The private home

One daemon serves a private home to all its sandboxes, whatever their workspace.
So locks, shared mappings and SQLite in WAL mode work among them. They must have
the same *$XDG\_RUNTIME\_DIR*, group and namespaces. The host takes no part in
those locks, and its edits show within a second.

While another run lasts, its mount points in the home, such as *~/src*, show as
empty names that cannot be removed. Something of another type that is in a mount
point's way is renamed to *NAME.displaced-1*. *run* says so where a link or a
copy takes its place.

## Paths that the command missed

A path outside the workspace that the command looked for, and that only the host
has, is logged as *not-shown*. Up to five are named when the run ends. If the
command failed, any may be named, except those on the *routine* list and those
that it went on to make in its home. If it succeeded, only programs are named,
and other files that lie neither under a name that starts with a dot nor
directly in a directory above the workspace.

Such lookups are not seen in */tmp* and the other in-memory directories, or more
than three names deep in directories that the private home has. About 20,000 are
kept for one run. Where a program walks a path a name at a time, the first
missing directory is named.

## Credentials in config files

In Markdown, JSON strings and lists of options, *REDACTED* stands for a secret
that was taken out. A value that only names a variable, such as *${NPM\_TOKEN}*,
stays, and so do *true*, *false*, *allow*, *ask* and *deny*. JSON that is broken
or over 1 MiB, and UTF-16, are not shown at all, and *run* says so.

# THE PROXY

- A name is ASCII letters, digits, *-*, *\_* and dots; case and a last dot do
  not count. Other spellings, such as *127.1* or *a@b*, are refused.
- A name that is not allowed is never looked up. One that is, is looked up once,
  and the proxy connects to an address that it has checked.
- It never connects to loopback, link-local, multicast and reserved addresses,
  the known metadata services of clouds, and this machine's own, even in
  IPv4-mapped, NAT64 or 6to4 form.
- It connects to a private address only for an entry without a wildcard in its
  name.
- Each plain HTTP request is judged, also on a connection that is kept alive.
- A name that goes to your own proxy is looked up there, so its address is not
  checked.

TLS is never opened, and a tunnel may be idle for any time. The limits are:

- It serves 512 connections at once (*proxy-connections*), those of forwarded
  ports included. A further one gets 503, or on a port is closed.
- A request's header may have 32 KiB, and must arrive within 10 s. Otherwise the
  reply is 400 or 408.
- It waits 60 s (*proxy-timeout*) for a host to take a call, and then replies
  with 502. A client that does not read for as long is reset.
- Once the command has ended, it has 5 s to pass on what the command sent last.
  If that is not enough, *run* says so.
- More than 10,000 entries, or 1,024 forwarded ports, are an error.

In a closed network io\_uring is refused, since its calls pass no filter. On
x86-64 the sandbox's first process makes the sockets of 32-bit programs, through
a seccomp listener; so no program inside can set up a listener of its own. Where
a container's runtime already has one, 32-bit programs get no sockets.

# LIMITS OF A VIEW

## Files

- If the host moves a directory into one that the view has never listed, a
  program that stands in it gets *ESTALE* until the new path is first used.
- The directories of another filesystem that is mounted in the workspace have
  other inode numbers.
- A read at the end of a file that is being appended to can return zeros in
  place of the newest bytes, because the kernel takes the new size while the
  reader holds the old page. A later read is right, and so is the file. It is
  likeliest on a busy machine, or when a second process asks for the size during
  the host's append.
- With many writers, SQLite has rarely called a database read-only. Nothing is
  lost. The likely cause is *ESTALE* from an *open* that races another's
  creation of the file.
- A file with *chattr +a* cannot be appended to.
- A path from the workspace's root may have 65,535 bytes (*ENAMETOOLONG*), and a
  chain 40 links (*ELOOP*). A link that holds *..* is followed straight to its
  last *..*, without search permission on the directories that it only passes
  through.
- Directory offsets take 64 bits, which a 32-bit program needs large-file
  support to read.

## Locks

- Taking a lock in a directory that inotify cannot watch, by a call or by a name
  that ends in *lock*, is logged as *unwatched*.
- If all contenders take a lock by linking one and the same file, about one in
  10,000 *link* calls gets ENOENT. The kernel counts the file's links down twice
  when a lookup races an unlink. Link a file of your own, as is usual.
- A lock on a directory holds only within the mount, because the kernel does not
  pass it on.
- There is no deadlock detection.
- A record lock can last longer than POSIX says: until the descriptor that it
  last locked through is closed in every process, or its process ends. The
  daemon does not hear of every close.
- With cached opens, the host sees a lock for up to 10 ms after its file was
  closed. An unlock shows at once.

## Watchers

The daemon tells watchers in a view of the host's changes by replaying them as
calls that change nothing.

- A change of mode or time is heard as an edit. So is a new name that somebody
  has looked at before its replay.
- Hidden names are not reported. Past 32,768 waiting events, only their
  directories are.
- An edit within some 15 ms of the view's own edit to that file is not told
  apart from it.
- The kernel judges the replayed calls as those of the daemon's user. So nothing
  is heard of files that this user may not change.
- A mount is busy during a replay. *beneath unmount* keeps trying for a second,
  but a bare *umount* may fail.

# FINDING A DRAFT

*run* and *mount* take the workspace as they are given it. The other verbs take
the nearest directory, at or above the current one, that has the draft, and a
PATH starts where you are. With *-C* they take that directory, and a PATH starts
there.

If you rename the workspace, a draft follows when you next name it there. That
needs a filesystem that keeps birth times or inode generations. Otherwise, and
after a move to another filesystem, the error names the old path, so that you
can move the workspace back.

A draft remembers the *hide* and *deny* patterns that it was mounted with. A
later *run* or *mount* that lacks one says so, and goes on without it; *apply*
still holds back changes to those paths. A file that such a pattern covers only
at its old path does not move along with a renamed directory.

# SNAPSHOTS

When a draft is pinned, a file counts as unchanged since an earlier snapshot if
its inode, size and ctime are. A write through a shared mapping does not always
change those.

A repository's refs and index are taken at one moment. Its files are read after
them, and again if git has been at work meanwhile. If git never pauses, some of
the host's next changes show as uncommitted.

# SEEDS

*--seed* PATH[=DEST]
	Copies a file or tree. The last "=" divides the two.

*--seed-from* OTHER:PATH[=DEST]
	Copies from the view of another draft of the workspace, under the *hide* and
	*deny* rules.

*--seed-from* OTHER
	Makes the draft as a fork of another, with all its changes and links. The
	new draft must not exist yet.

DEST starts at the view's root; a file goes into a DEST that ends in */*.
Without a DEST, a source in the workspace keeps its place, and any other goes to
the root under its own name. Directories merge. A seeded file covers the
workspace's and an earlier import's, but not the draft's own change. Permissions
and times are kept; setuid and setgid bits, owners and extended attributes are
not.

The file for *--seed-config* is JSON, as below; the bare list will do too.
*from* is relative to the file, and *to* may be left out. It can name anything
that you can read, so keep it where an agent cannot change it.

```
{"version": 1, "seeds": [{"from": "../fixtures", "to": "tests/data"}]}
```

An import is all or nothing. A refusal names the path and exits with 1; nothing
is copied, no draft is made, and no command is started. These are refused:

- A symbolic link as the source's last name, also when spelled *link/* or
  *link/.*, or anywhere in a seeded tree. That includes one swapped in during
  the import. Links among the source's ancestors are followed; with
  *--seed-from*, only while they stay in the view.
- A FIFO, socket or device.
- A DEST outside the view, with *..*, or at or behind a link.
- A DEST in a directory that the draft has renamed, where the seed would pass
  for its own work.
- A file in the place of a directory or the reverse, or two seeds for one file.

# APPLYING A DRAFT

Your applies and undos wait for each other where they could touch the same file:
in one workspace, in nested ones, and in a shared repository.

Several names of one file arrive as hard links, unless separate calls of *apply*
bring them. A file that the draft only touched, or changed and changed back, is
no change; nor is the mode of the workspace's own directory. Content is compared
by a 128-bit digest. For a file over 256 MiB, or one that cannot be read, size
and mtime are compared instead, so there a *touch* on the host is a conflict
too.

Whatever lies in a directory whose creation or removal is held back is held back
with it. A renamed file keeps its old name while the new one is held back. A repository is removed whole or not at all.

## Renamed directories

Until it is applied, a renamed directory is not copied: the draft shows the
host's directory under the new name. *apply* then copies it there. These are
conflicts:

- The draft deletes or replaces a file in the directory, and the host has edited
  that file since the rename.
- The host moves or removes the directory. This is a conflict whatever paths are
  named. *sync* settles it; for a live draft, *run*, *mount* and *undo* refuse
  too. Put the directory back, or make an empty one there to go on without its
  content.
- The host makes part of it unreadable. *--force* does not override this.

## Merges

Modes are merged bit by bit. A renamed file is recognised by its inode, or else
by content that is at least half the same; if two files fit equally, neither is
taken. For a live draft, a file that the host renamed and gave a new inode must
be unchanged. If both sides rename a file, both new names stay.

With reftable, *apply* does not go through after the *git rebase* or *git reset*
that *sync* prints; *--as-branch* does.

## A branch instead

*--as-branch* needs git, and the workspace must be the top of a checkout. The
branch has the commits that the draft's *HEAD* reaches, and one more for what
*git add -A* would stage there. Your own uncommitted work stays out, at paths
that the draft has not written, staged or committed. So do hidden and denied
files. A draft with conflict markers, or in the middle of a git merge, is
refused. *undo* does not delete the branch.

Your own git does the work. It checks each object as a fetch would, and runs no
hook. Uncommitted files are stored by the host's attributes and filters, never
the draft's. Paths are named under these headings, each with its list in JSON:

In its commits: *committed*
	Paths that *apply* would hold back. Merging the branch brings them, so look
	first.

With work of the host's: *mixed*
	Files that were untracked, or had unstaged changes, when the draft got them.
	Also files that the last commit takes as the host has them, as after a
	*git reset* in the draft, or a switch of branch under a live one.

Held in the draft: *held*
	Such paths that were not committed. They are left out, unless *--allow*
	names them.

Not in the branch: *left*
	Ignored files, seeds, unreadable directories, changes in submodules, the
	draft's other refs, your uncommitted work, and a change of the host's that a
	live draft's file lacks.

# HISTORY

The first argument of *diff --from* and of *rewind* is a draft if one has that
name; write ./NAME for the path. Paths start where you are, or with *-C* at the
workspace's root. They leave *.git* and *.jj* alone unless they name them. What
a program writes to a mapped file is recorded once the file is closed or synced.

A file that a rewind replaces keeps its extended attributes, and a removed one
comes back without any. git's index keeps its own time. A descriptor that is
open on a replaced file keeps the old one. A hook comes back only with
*--no-protect-repositories*, and a lock that git held at the checkpoint never
does. A ref or an index cannot come back once git has pruned an object that it
needs.

New files are first written beside their place, under names that start with
*.beneath-rewind-*. So a full disk nearly always stops a rewind before anything
has changed. After an interruption, a rewind to the checkpoint before it goes
back.

## Rewinding a draft

If the draft is mounted, a file that it had not changed at the checkpoint comes
back as a copy. *diff* and *apply* pass over that copy, but it does not follow
the host's later edits.

A change that comes back is as old as it was: if the host has edited that file
meanwhile, *apply* reports a conflict. If an earlier rewind had dropped such a
change, it comes back only while the draft is not in use.

## Rewinding the workspace

A rewind stops if a file that it has to change is written meanwhile.

To merge the host's edit, a rewind needs the file as the view left it. That is
saved at the checkpoint, for files of up to 1 MiB that are not ignored: the
first 256 of a step, or 1,024 if they were edited and not new. An edit by the
host before that checkpoint is a conflict. One that keeps both size and mtime,
or comes within a tenth of a second after a daemon was killed, is taken for the
view's.

## Size

Old content is dropped while a run records, by that run's settings. A history
does not count towards a draft's *--quota*. What a run needs to get back to its
start is never dropped to make room for what it has written since. So the list
of its changes, some 250 bytes each, can pass the limit until the next run.

# EXIT STATUS

0 when done, 1 when refused or failed, 2 for a wrong call.

*run* gives the command's status. Its own are 125 when the sandbox cannot be
built or breaks, 126 and 127 when the command cannot be started, 1 for a refused
seed, and 2 for a wrong call. *check* gives 3 when the result is inconclusive.
*why* gives 0 whatever the answer.

# ENVIRONMENT

*NO_COLOR*
	If set and not empty, nothing is coloured unless asked for.

*BENEATH_PAGER*, *PAGER*
	What *diff* pages with on a terminal, if not *less*(1). Empty: nothing.

*BENEATH_WORKSPACE*, *BENEATH_DRAFT*
	Set by *run* for its command: the workspace's path, and the draft's name.

*BENEATH_EXPORT_DIRS*
	More directories for *export*, parted by colons.

# FILES

_$XDG_CONFIG_HOME/beneath/mount.conf_
	The user's settings.

_$XDG_STATE_HOME/beneath_, by default _~/.local/state/beneath_
	Drafts, histories, audit logs and private homes; see *beneath-draft*(5). A
	private home is plain files, in _workspaces/KEY/home_ or _homes/NAME_; remove
	it to log out. Changes to package caches are in _workspaces/KEY/caches_; remove
	that to free the space. Do either only while no sandbox uses it.

_$XDG_RUNTIME_DIR/beneath_
	Mounts that name no mount point, and control sockets. If the variable is unset,
	or its directory is not yours alone, this lies in _/run/user/UID_, or else in
	the state directory. Root's is _/run/beneath_.

These are installed under the prefix:

*bin/beneath*
	The program. It needs none of the other files.

*etc/beneath/mount.conf*
	The system's settings, all commented out. One that exists is never replaced.
	With the prefix */usr* it is */etc/beneath/mount.conf*.

*share/beneath/mount.conf*
	The defaults, to read or copy.

*share/man*
	This page and its companions; see below.

*share/bash-completion*, *share/zsh*, *share/fish*
	Completion of verbs, flags, their values and draft names.

*sbin/mount.fuse.beneath*
	The helper for mount(8).

*lib/systemd/user/beneath@.service*
	A user unit.

# EXAMPLES

Work in a shell that can change nothing but the project:

```
cd ~/project && beneath run -- bash
```

Let a program work in a draft, then review and take the result:

```
beneath run --draft fix --pin -- sed -i s/hello/goodbye/ main.c
beneath diff fix
beneath sync fix
beneath apply fix
```

Mark a good moment, and go back to it after a mistake:

```
beneath run --record -- make test
good=$(beneath checkpoint -m 'the tests pass')
beneath run --record -- rm main.c
beneath history
beneath rewind --to "$good"
```

Keep the daemon for the next command, and then end it:

```
beneath run --keep-warm 300 -- git status
beneath stop
```

# SEE ALSO

*beneath-mount.conf*(5), *beneath-check*(1), *beneath-export*(1), *beneath-json*(5),
*beneath-draft*(5), *bwrap*(1), *fuse*(4), *gitignore*(5)
