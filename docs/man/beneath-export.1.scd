beneath-export(1)

# NAME

beneath-export - read one file out of an allowed directory, safely

# SYNOPSIS

*beneath export* [_OPTION_...] *--from* _DIR_ [--] _PATH_

# DESCRIPTION

*beneath export* reads one file out of a directory that an agent can write to.
It is for host tools that upload whatever path the agent names, and that must
not be led to a private key instead.

```
beneath export --from ~/project ~/project/shot.png > shot.png
beneath export --from ~/project -o /tmp/uploads --json "$HOME/project/my shot.jpeg"
{"name":"my_shot.png","type":"image/png","size":48211}
```

Put *--* before a path that someone else chose, so that it is never read as an
option.

# OPTIONS

*--from* _DIR_
	Allow files in DIR; may be repeated. *BENEATH\_EXPORT\_DIRS* (absolute
	paths, divided by *:*) and *from* under *[export]* in mount.conf add to it.

*-o*, *--output* _DIR_
	Save the file in DIR under its safe name, with mode 0600, and print the
	path. It never overwrites.

*--json*
	Print *name*, *type* and *size*, or *error* and *detail*, in place of the
	bytes.

*--max-bytes* _SIZE_
	The limit, if not 10 MiB or *max-bytes* in mount.conf.

*--any-type*
	Accept a file that is no image. Its type is *application/octet-stream*.

*-C* _DIR_
	The workspace: rules are anchored at its root, and an allowed directory in
	it is itself resolved without leaving it.

*--draft* _NAME_
	Read what lies in the workspace as this draft shows it. It need not be
	mounted.

*--hide*, *--deny*
	Rules, beside those in mount.conf.

The bytes are never written to a terminal.

# WHAT IS CHECKED

- The path is absolute, has no *..*, and lies in an allowed directory by whole
  names.
- Links on the way are followed only while every step stays in that directory.
  Where allowed directories nest, any of them will do.
- The file is regular, both before it is opened and on the open descriptor. A
  link as the last name is refused, wherever it leads. A FIFO or device is never
  opened.
- It is no larger than the limit, even if it grows, and begins as PNG, JPEG, GIF
  or WebP. SVG is refused, since it can hold scripts.

*hide* and *deny* rules are asked about the path as given and about the one that
its links lead to. Without *-C* or *--draft* their patterns are anchored at each
allowed directory. A mounted view can be an allowed directory; its own rules
then hold too.

The safe name is the base name with every character but ASCII letters, digits,
*.*, *-* and *\_* made *\_*. For an image, the type's extension takes the place
of its own.

# REFUSALS

A refusal exits with 1 and writes no byte of the file. Its kind is the *error*
of *--json*, and otherwise the first word after *beneath:* on stderr.

*not-absolute*
	The path does not begin with */*.

*dot-dot*
	It has ".." as a name.

*no-directories*
	No directory is allowed.

*outside*
	It lies in none of them.

*no-directory*
	The allowed directory cannot be opened, or is */*.

*missing*
	There is no such file, or a rule hides it.

*escapes*
	A link on the way leaves the allowed directory.

*not-regular*
	It is a link, directory, FIFO, socket or device; the detail says which.

*changed*
	It, or a directory above it, was replaced between the check and the open.

*too-large*
	It is over the limit.

*not-image*
	Its first bytes are not those of a known image.

*unreadable*
	The system or a *deny* rule refused; the detail is the reason, without the
	path.

Any other failure, such as an unknown draft or a name that *-o* finds taken, has
the *error* *failed*.

# LIMITS

- A header does not prove the rest of a file. Anything can follow the first
  bytes of a PNG, and a program that can read a secret can put it there. Decode
  and re-encode the image if that matters.
- A hard link is a regular file, wherever its other names are.
- Links in an allowed directory's own path are followed. If the agent can
  replace that directory, allow the whole workspace instead, or name the
  workspace with *-C*.

# SEE ALSO

*beneath*(1)
