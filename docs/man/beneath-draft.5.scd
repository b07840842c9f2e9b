beneath-draft(5)

# NAME

beneath-draft - how drafts, snapshots and histories are stored

# DESCRIPTION

A draft is the directory *$XDG\_STATE\_HOME/beneath/workspaces/KEY/drafts/NAME*.
Names live in a journal and content in numbered files. So no file name is
reserved, no xattr is needed, and every change of names, even the renaming of a
large directory, is one appended line.

The directory holds:

*draft*
	*beneath-draft 2 CREATED INO BIRTH workspace*, or *pinned*, or *empty* for a
	draft with nothing beneath it. *INO* and *BIRTH* identify the workspace's
	directory. Where no time of birth is kept, a *BIRTH* is 2^32 plus a stand-in
	such as the inode's generation, or 0, which matches any.

*journal*
	The names that the draft decides.

*protected*
	*beneath-protected 1*, then a line of texts for each list of patterns that a
	mount protected.

*hidden*, *denied*
	Likewise, after *beneath-hidden 1* and *beneath-denied 1*.

*files/N*
	Node *N*: a file, link or FIFO, or an empty directory that carries a
	directory's attributes.

*bases*
	*beneath-bases 1*, then each text that a change started from, after a NUL. A
	note's digest finds it.

*snapshot*
	Of a pinned draft: the manifest; see SNAPSHOTS.

*seed/*
	The seeded tree, which lies over the workspace and beneath the draft's
	changes.

*nothing/*
	The empty directory that an *empty* draft stands over.

*layers/NAME/*
	A repository outside the workspace: its path in *host*, and its own
	*journal*, *files/*, *bases* and *snapshot*.

*history/*
	Its history; see A HISTORY.

*applying/*, *undo/*
	The record of an unfinished apply, and of the last finished one.

*earlier/N/*
	The records of the applies before that, the oldest first.

Each of these files starts with its version. An unknown one is refused, and left
as it is. A *draft* of version 1 has no *INO* and *BIRTH*, and no *hidden*,
*denied* or *earlier/* beside it. It is read as it is, and becomes version 2
when it is first opened to be changed; release 0.1.0 then refuses it.

Whoever changes a draft holds *flock* on its directory; readers such as *diff*
take no lock. The copy-on-write package caches of *run* use the same *journal*
and *files/*.

# LINES

After its header, a journal is lines of fields that one space separates.

- The first field is the XXH32, in 8 hex digits, of the rest of the line without
  its newline.
- A number is decimal.
- A text is *=* and its bytes, with *%*, the space and all that is not printable
  ASCII as *%xx*. *-* stands for none.

A line counts as a whole or not at all. A spoilt end is what a crash leaves, and
is dropped. A good line after a spoilt one means damage, and the draft is
refused.

# THE JOURNAL

The header is *beneath-overlay 1 SALT*. A line holds one or more records. Node 1
is the root.

*node N MODE FLAGS SOURCE DEV INO BIRTH LINKS UID GID*
	Defines or redefines node *N*.

*name DIR NAME N COVERS*
	*NAME* in node *DIR* is node *N*. With *N* 0 and *COVERS* it is a whiteout,
	which hides the workspace's file of that name; with *N* 0 alone, the
	workspace's file shows again. For any other *N*, *COVERS* says that a
	whiteout stays when it goes.

*time DIR NANOSECONDS*
	When the directory's entries last changed; 0 leaves that to *files/DIR*.

*note PATH COVERS NOTE*
	What stood at the workspace's *PATH* when the draft first changed it;
	*COVERS* if that no longer shows.

*next N*
	Numbers below *N* are used up.

*FLAGS* is the sum of these, which say that the node:

1
	Has a file in *files/*.

2
	Is a directory that the draft made.

4
	Is a directory through which nothing shows.

8
	Stands for the workspace's inode *INO*, born at *BIRTH*, on the device *DEV*
	xor that of the workspace; *LINKS* of its names still show there.

16
	Belongs to *UID* and *GID*, though its file could not be given to them.

*SOURCE* is the workspace's path that shows through a renamed directory, or
through a file that was renamed without a copy. A directory with no *SOURCE*
merges with the one of its name in its parent's. A node lives while it has a
name or *LINKS*.

This is *mv src lib*, where *src* is the workspace's:

```
083d2d72 node 2 16877 0 =src 0 0 0 0 0 0 name 1 =src 0 1 name 1 =lib 2 0 time 1 1798193030016493105
```

The journal is rewritten when it has grown to twice its need and 4 MiB more, and
by *apply*.

## Inode numbers

A file of the workspace keeps its inode number through copy-up, rename and
remount. One that the draft made has 2^52 + *SALT* × 2^36 + *N*. A seed, and a
file of the workspace whose number a copy has taken, get a hash between 3 × 2^51
and 2^53.

## What cannot be copied up

To copy up a file whose mode keeps even its owner from reading it, a daemon that
is not root lifts the mode for the moment of the open, which moves the ctime of
the workspace's file. A directory of the workspace that the daemon cannot search
stays closed, whatever mode the draft gives it.

## Notes

A *NOTE* says what stood at a path. Each form describes one kind of thing:

*MODE [DIGEST] [DIGEST]*
	Anything: its mode in octal, and the XXH3-128 of its content or link text
	and of its xattrs.

*MODE size BYTES MTIME [DIGEST]*
	A file that is over 256 MiB or unreadable.

*ref VALUE*
	A git ref, loose or packed; the value is empty if there was none.

*index DIGEST*
	A git index, less its stat data and caches.

*packed-refs*, a newline, the text
	*packed-refs*.

*edited*
	A file that the host changed after the draft renamed its directory; it
	matches nothing.

A *PATH* that starts with a slash is a mark, which belongs to no file:

*/original/N*
	The note of the file that node *N* is a copy of, if that has other hard
	links.

*/unlinked/N*
	When the uncopied file that node *N* stands for last lost a name, in
	nanoseconds.

*/renamed/SOURCE*
	When *SOURCE* was renamed.

# SNAPSHOTS

A manifest is binary, in the machine's byte order, so that opening a draft
parses nothing. It has *beneath-snapshot 1* and a newline in 24 bytes, the
number of entries, the XXH3-64 of the rest, the entries, and their names. An
entry is the 96 bytes of *BnPinned* in *fs/store/snapshot/manifest.h*.

Content lies in *workspaces/KEY/content/*, as *DEVICE-INODE-VERSION-SIZE* in
hex. *VERSION* is the ctime, or a random number where that cannot be trusted:
within a tick of a change, and on a network filesystem. Whoever adds or removes
a copy holds *flock* on the directory. Copies are not synced. Unless the file
*whole* has this boot's id, those of the wrong size are removed; reading a lost
one gives EIO until the next *sync*.

*apply*, *undo* and *sync* first copy into the draft what only its snapshot has,
then remove the manifest, work as on a live draft, and take a new snapshot. A
pinned draft without a manifest is pinned again at its next use.

# THE RECORD OF AN APPLY

*steps* starts with *beneath-undo 1*, and is replaced as a whole. Beside it,
each numbered file is something that the apply replaced or removed.

*run BEGUN UNDOING*
	When the apply began, in nanoseconds, and whether an undo has.

*step LAYER PATH ROLE REPOSITORY OLD-MODE NEW-MODE OLD-NOTE NEW-NOTE BASE BACKUP
PENDING DETACHED*
	One path. *BASE* is the draft's note of it; *PENDING* that the step may not
	have been taken; *DETACHED* that the draft kept its own copy.

*litter LAYER PATH MODE LOCK*
	A directory to give *MODE* back to, or with *MODE* 0 a temporary name to
	remove, and git's *LOCK* too if it is the same inode.

A spoilt line anywhere means damage, and the record is refused. So does a step
that has an *OLD-MODE* but no *BACKUP*, or whose *ROLE* is not *plain* and whose
*PATH* lies outside its *REPOSITORY*.

# AFTER A CRASH

A file is whole before the line that names it is written, and is removed after
the line that drops it. So if the daemon is killed, all that it had acknowledged
is there; the next mount removes files that no line names.

A power cut is as on any filesystem: *fsync* makes a file and the draft's names
durable, and nothing else is synced but seeds and forks. A file that was copied
up shortly before, if only by *chmod* or a rename, may then be cut short in the
draft, and *diff* shows that. If it is missing, the workspace's shows again.

# A HISTORY

A history is the directory *history* in a draft, or beside the workspace's
drafts.

*log*
	*beneath-history 1*, then lines as under LINES. Its owner's *x* bit says
	that a line could not be written.

*segments/NAME*
	The content of files, one after another. That of ignored files is in names
	that end in *.ignored*.

*writers/WRITER*
	Locked while that writer lives; its mtime is no earlier than the writer's
	last change.

*turn*
	Locked by a rewind.

Several daemons append to one log. Each line has a word, then its writer's
number, and belongs to that writer's next checkpoint. A spoilt or empty line
counts as a *gap*.

*before W PATH STATE*, *after W PATH STATE*
	*PATH* is about to change from this; it was left as that.

*edit W STATE*
	The state of a file with several names, which is being changed.

*move W FROM TO EXCHANGE STATE*
	The directory is about to be renamed.

*kept W VERSION SEGMENT OFFSET*
	Where that content lies; with no *SEGMENT*, it could not be kept.

*command W NAME*
	That program wrote.

*checkpoint W N TIME CAUSE*
	With *W* 0, none before it can be reached.

*idle W*
	The writer's lines since its last checkpoint changed nothing.

*message W N TEXT*
	A message for checkpoint *N*.

*note W PATH NOTE*
	What a draft had noted of the host's *PATH* before a rewind.

*gap W*
	Changes are missing here.

A *STATE* is *0* for nothing, or *MODE INO BIRTH SIZE MTIME LINKS UID GID
VERSION TARGET SOURCE*. *VERSION* names a file's content, *TARGET* is a link's
text, and *SOURCE* is the path beneath a draft that showed there.

# SEE ALSO

*beneath*(1)
