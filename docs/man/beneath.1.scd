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
	Give no advice. Refusals and errors are still named.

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
	Use a draft that is dropped at exit.

*--repo*
	Serve the repository of a linked git worktree or a second jj workspace.

*--home* _NAME_
	Use a private home that workspaces share.

*--keep-warm* _SECONDS_
	Keep the daemon and the kernel's caches for a next run. Runs with equal
	views always share a daemon while they overlap.

*--tmp-size* _SIZE_
	How much each in-memory directory, such as _/tmp_, may hold.

*--ssh-agent*
	Pass the SSH agent's socket and the known hosts, never keys.

*--gpg-agent*
	Pass the GnuPG agent's restricted socket and the public keys, for signing.

*--env* _NAME_[=_VALUE_], *--clear-env*
	Pass or set a variable; start from a minimal environment.

## mount

*beneath mount* [_OPTION_...] _WORKSPACE_ [_MOUNTPOINT_]

Returns when the view is usable, and prints its path. With no _MOUNTPOINT_ the view
stands beneath a _guard_: unwritable directories that refuse writes through "..".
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

## stop

*beneath stop* [*--all*]

Ends the workspace's idle daemons, which *--keep-warm* left. Those in use go on.

*--all*
	End those of every workspace.

## unmount

*beneath unmount* _VIEW_

Unmounts a view, also one whose daemon has died.

*--lazy*
	Detach a busy view now; its daemon ends with its last user.

## list

*beneath list* [*-C* _DIR_] [*--json*]

Lists mounts, sandboxes and drafts, of every workspace or of the one that *-C*
names, and clears dead mounts.

## log

*beneath log* [_OPTION_...]

Shows what was refused in the workspace.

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

## allow

*beneath allow* [_OPTION_...] _NAME_[:_PORT_]...

Adds hosts to the allow-lists of the workspace's running sandboxes, until they end.
It works only from outside a sandbox.

## doctor

*beneath doctor*

Tries each thing that *beneath* needs of this machine, and gives the remedy for what
fails.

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

## apply

*beneath apply* [_OPTION_...] _DRAFT_ [_PATH_...]

Writes a draft's changes to the workspace. If the host has changed one of the same
paths, it lists the conflicts and changes nothing. Changes to protected paths, new
outward links and setuid bits are held in the draft. If it is interrupted, running
it again finishes. Applies to one workspace take turns.

*-n*, *--dry-run*
	Say what would happen, and do nothing. The draft may be mounted.

*-v*, *--verbose*
	List every path.

*--force*
	Override conflicts, but never a ref that the host has moved.

*--merge*
	Merge text that both sides have changed. A pinned draft always does.

*--as-branch* _NAME_
	Make a git branch of the draft's commits, with one more for its uncommitted
	work. The workspace's files, index and HEAD stay as they are.

*--allow* _PATTERN_
	Let matching held changes through.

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

## discard

*beneath discard* [*--force*] _DRAFT_...

Drops drafts, with all their changes. One whose *apply* or *undo* stopped part of
the way is kept, unless *--force* is given. If one cannot be dropped, none is.

## seed

*beneath seed* [_OPTION_...] _DRAFT_

Copies files into a draft as its baseline, by the options for drafts. A link or a
special file in a seed aborts the whole import.

## checkpoint

*beneath checkpoint* [_OPTION_...] [_DRAFT_]

Makes a checkpoint of a draft, or with no _DRAFT_ of the workspace's recorded runs,
and prints its number. If nothing has changed, that is the latest one's.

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

## export

*beneath export* [_OPTION_...] _PATH_

Writes one regular file to standard output, if the absolute _PATH_ stays inside an
allowed directory and the file begins as a PNG, JPEG, GIF or WebP image does.

*--from* _DIR_
	Allow files that lie in _DIR_.

*-o*, *--output* _DIR_
	Save the file in _DIR_ under a safe name, never overwriting.

*--max-bytes* _SIZE_
	Refuse a larger file.

*--any-type*
	Accept files that are not images.

## check

*beneath check* [_OPTION_...] [-- _SERVER_... {sandbox}]

Tries to write out of a throwaway directory: through each of this machine's kinds of
mount, or through the tools of an MCP server.

*--explain*
	Print the probes, the scoring and the blind spots.

*--contained*
	Start the server under *beneath run*.

*--expose* _PATH_
	Let a contained server read _PATH_ too.

*--delete*
	Probe tools that delete, too.

*--timeout* _SECONDS_
	How long to wait for each reply.

*--add-probe* '_ID_ _TARGET_', *--remove-probe* _ID_
	Change the corpus, which marks the run CUSTOM.

*--override* '_TOOL_ _CLASS_...'
	Give a tool's class and parameters.

# OPTIONS

*beneath* _VERB_ *--help* lists those that a verb takes. Options cannot be
abbreviated. A value that begins with two dashes is joined to its option by "=".
*beneath-mount.conf*(5) has the defaults and more detail; a switch that it can turn
on is turned off by "no-" before its name.

*-C*, *--workspace* _DIR_
	The workspace, if not the current directory.

*--json*
	Print JSON, for programs.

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
	How much the draft may hold.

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

# EXIT STATUS

0 when done, 1 when refused or failed, 2 for a wrong call.

*run* gives the command's status, or 125 when the sandbox cannot be built, or 1 for
a refused seed. *check* gives 3 when the result is inconclusive.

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

_$XDG_STATE_HOME/beneath_
	Drafts, histories, audit logs and private homes.

_$XDG_RUNTIME_DIR/beneath_
	Mounts that name no mount point, and control sockets. Without the variable it
	lies in _/run/user/UID_ or the state directory; root's is _/run/beneath_.

# EXAMPLES

Work in a shell that can change nothing but the project:

```
cd project && beneath run -- bash
```

Let a program work in a draft, then review and take the result:

```
beneath run --draft fix -- make format
beneath diff fix
beneath apply fix
```

# SEE ALSO

*beneath-mount.conf*(5), *bwrap*(1), *fuse*(4), *gitignore*(5)
