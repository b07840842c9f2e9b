#include "fs/policy/keys.h"

#include <string.h>

#include "fs/policy/settings.h"

#define KEY(name_, section_, groups_, type_, field)                                                \
    .name = (name_), .section = (section_), .groups = (groups_), .type = BN_KEY_##type_,           \
    .offset = offsetof(BnSettings, field)

enum {
    NO_FLAG = 0,
    RULES = BN_GROUP_RULES,
    DRAFT = BN_GROUP_DRAFT,
    SEEDS = BN_GROUP_SEEDS,
    MOUNT = BN_GROUP_MOUNT,
    RUN = BN_GROUP_RUN,
    HOSTS = BN_GROUP_HOSTS,
};

const BnKey bn_keys[] = {
    {KEY("hide", "rules", RULES, PATTERNS, hide), .argument = "PATTERN",
     .help = "Leave matching paths out of the view", .topic = BN_TOPIC_RULES},
    {KEY("deny", "rules", RULES, PATTERNS, deny), .argument = "PATTERN",
     .help = "Show matching paths, but not their content", .topic = BN_TOPIC_RULES},
    {KEY("protect", "rules", RULES, PATTERNS, protect), .argument = "PATTERN",
     .help = "Let matching paths be read, but not changed", .topic = BN_TOPIC_RULES},
    {KEY("protect-untracked", "rules", RULES, PATTERNS, protect_untracked), .argument = "PATTERN",
     .help = "Protect, but only log a change to a tracked file", .topic = BN_TOPIC_RULES},
    {KEY("protect-repositories", "rules", RULES, SWITCH, protect_repositories), .argument = NULL,
     .help = "Let git's and jj's hooks and config be changed", .on_by_default = true,
     .topic = BN_TOPIC_RULES},
    {KEY("create-outward-links", "rules", RULES, EITHER, refuse_outward_links),
     .argument = "allow|refuse", .help = "Whether links that lead out may be made",
     .topic = BN_TOPIC_RULES},

    {KEY("read-only", "view", RULES, SWITCH, read_only), .argument = NULL,
     .help = "Refuse every change", .topic = BN_TOPIC_RULES},
    {KEY("follow", "view", RULES, PATHS, follow), .argument = "DIR",
     .help = "Let links that end under DIR be followed", .topic = BN_TOPIC_RULES},
    {KEY("links", "view", RULES, CHOICE, links), .argument = "shown|opaque",
     .help = "Whether an outward link's text can be read", .topic = BN_TOPIC_RULES},
    {KEY("opens", "view", MOUNT | RUN, CHOICE, opens), .argument = "checked|cached|auto",
     .help = "Judge each open, or only reads and writes", .topic = BN_TOPIC_SPEED},
    {KEY("log", "view", RULES, PATH, log), .argument = "FILE",
     .help = "Where the audit log is kept", .topic = BN_TOPIC_LOG},
    {KEY("log-size", "view", MOUNT | RUN, SIZE, log_size), .argument = "SIZE",
     .help = "How large the log may grow", .min = 4096, .topic = BN_TOPIC_LOG},
    {KEY("cache-seconds", "view", MOUNT | RUN, NUMBER, cache_seconds), .argument = "N",
     .help = "How long the kernel trusts what it has seen", .max = 86400, .topic = BN_TOPIC_SPEED},
    {KEY("poll-microseconds", "view", MOUNT | RUN, NUMBER, poll_microseconds), .argument = "N",
     .help = "How long to look for a request before sleeping", .max = 100000,
     .topic = BN_TOPIC_SPEED},

    {KEY("guard", "mount", MOUNT, SWITCH, guard), .argument = NULL,
     .help = "Put the view inside MOUNTPOINT, so that .. is refused"},
    {KEY("foreground", "mount", MOUNT, SWITCH, foreground), .argument = NULL,
     .help = "Serve from this process, until unmounted"},
    {KEY("allow-other", "mount", MOUNT, SWITCH, allow_other), .argument = NULL,
     .help = "Let other users in"},
    {KEY("allow-special", "mount", MOUNT, SWITCH, allow_special), .argument = NULL,
     .help = "Let device nodes and setuid or setgid files be made"},
    {KEY("seen-at", "mount", MOUNT, PATHS, seen_at), .argument = "PATH",
     .help = "Where a container binds the view"},

    {KEY("network", "run", RUN | HOSTS, SWITCH, network), .argument = NULL,
     .help = "Cut the command off from the network", .on_by_default = true,
     .topic = BN_TOPIC_NETWORK},
    {KEY("allow-host", "run", RUN | HOSTS, HOSTS, allow_host), .argument = "NAME[:PORT]",
     .help = "Close the network but for this host, or @SET", .topic = BN_TOPIC_NETWORK},
    {KEY("host-port", "run", RUN, PORTS, host_ports), .argument = "PORT",
     .help = "Bring a loopback port of the host's inside", .topic = BN_TOPIC_NETWORK},
    {KEY("publish", "run", RUN, PORTS, published_ports), .argument = "PORT",
     .help = "Show a port of the sandbox's on the host's loopback", .topic = BN_TOPIC_NETWORK},
    {KEY("proxy-connections", "run", RUN, NUMBER, proxy_connections), .argument = "N",
     .help = "How many connections the proxy serves at once", .min = 1, .max = 10000,
     .topic = BN_TOPIC_NETWORK},
    {KEY("proxy-timeout", "run", RUN, NUMBER, proxy_timeout), .argument = "SECONDS",
     .help = "How long the proxy waits for a stalled client", .min = 1, .max = 86400,
     .topic = BN_TOPIC_NETWORK},
    {KEY("expose", "run", RUN, PATHS, expose), .argument = "PATH",
     .help = "Show a host path, read-only", .topic = BN_TOPIC_SANDBOX},
    {KEY("expose-rw", "run", RUN, PATHS, expose_rw), .argument = "PATH",
     .help = "Show a host path, writable and under no rule", .topic = BN_TOPIC_SANDBOX},
    {KEY("home", "run", RUN, NAME, home), .argument = "NAME",
     .help = "Use a private home that workspaces share", .topic = BN_TOPIC_SANDBOX},
    {KEY("keep-warm", "run", RUN, NUMBER, keep_warm), .argument = "SECONDS",
     .help = "Keep the daemon and its caches for the next run", .max = 86400,
     .topic = BN_TOPIC_SPEED},
    {KEY("tmp-size", "run", RUN, SIZE, tmp_size), .argument = "SIZE",
     .help = "How much /tmp, and each like it, may hold", .topic = BN_TOPIC_SANDBOX},
    {KEY("ssh-agent", "run", RUN, SWITCH, ssh_agent), .argument = NULL,
     .help = "Pass the SSH agent's socket and the known hosts", .topic = BN_TOPIC_SANDBOX},
    {KEY("gpg-agent", "run", RUN, SWITCH, gpg_agent), .argument = NULL,
     .help = "Pass the GnuPG agent, for signing, and the public keys", .topic = BN_TOPIC_SANDBOX},
    {KEY("top", "run", RUN, SWITCH, top), .argument = NULL,
     .help = "Take the checkout's top for the workspace"},
    {KEY("quiet", "run", RUN, SWITCH, quiet), .argument = NULL,
     .help = "Give no advice; refusals and errors stay"},
    {KEY("repo", "run", RUN, SWITCH, repo), .argument = NULL,
     .help = "Serve a repository that lies outside", .topic = BN_TOPIC_SANDBOX},
    {KEY("clear-env", "run", RUN, SWITCH, clear_env), .argument = NULL,
     .help = "Start from a minimal environment", .topic = BN_TOPIC_SANDBOX},
    {KEY("env", "run", RUN, ENV, env), .argument = "NAME[=VALUE]", .help = "Pass or set a variable",
     .topic = BN_TOPIC_SANDBOX},
    {KEY("system", "run", NO_FLAG, PATHS, system), .argument = "PATH",
     .help = "A system path, read-only"},
    {KEY("toolchains", "run", NO_FLAG, PATHS, toolchains), .argument = "PATH",
     .help = "A user's tool, read-only"},
    {KEY("caches", "run", NO_FLAG, PATHS, caches), .argument = "DIR",
     .help = "A package cache, copy-on-write"},
    {KEY("dotfiles", "run", NO_FLAG, PATHS, dotfiles), .argument = "PATH",
     .help = "A program's settings, read-only"},
    {KEY("tool-variables", "run", NO_FLAG, TEXTS, tool_variables), .argument = "NAME",
     .help = "A variable that names a path to show, read-only"},
    {KEY("carry", "run", NO_FLAG, TEXTS, carry), .argument = "FILE MEMBER...",
     .help = "A part of a JSON file to copy into the private home", .min = 2},
    {KEY("copies", "run", NO_FLAG, TEXTS, copies), .argument = "PATH",
     .help = "What each sandbox gets a copy of, in memory"},
    {KEY("credentials", "run", NO_FLAG, TEXTS, credentials), .argument = "GLOB",
     .help = "What is never shown unasked, nor suggested without a warning"},
    {KEY("routine", "run", NO_FLAG, TEXTS, routine), .argument = "GLOB",
     .help = "What is logged, but not named when a run ends"},
    {KEY("advice", "run", NO_FLAG, TEXTS, advice), .argument = "COMMAND GLOB TEXT",
     .help = "What to say if a program is refused a path, or misses it", .min = 3},

    {KEY("draft", NULL, DRAFT, TEXT, draft), .argument = "NAME",
     .help = "Use this draft of the workspace", .topic = BN_TOPIC_DRAFTS},
    {KEY("throwaway", NULL, RUN, SWITCH, throwaway), .argument = NULL,
     .help = "Use a draft that is dropped at exit", .topic = BN_TOPIC_DRAFTS},
    {KEY("quota", "draft", SEEDS, SIZE, quota), .argument = "SIZE",
     .help = "How much a draft may hold", .topic = BN_TOPIC_DRAFTS},
    {KEY("pin", "draft", SEEDS, SWITCH, pin), .argument = NULL,
     .help = "Have a new draft keep the workspace as it is now", .topic = BN_TOPIC_DRAFTS},
    {KEY("empty", NULL, SEEDS, SWITCH, empty), .argument = NULL,
     .help = "Give a new draft nothing beneath it", .topic = BN_TOPIC_SEEDS},
    {KEY("seed", NULL, SEEDS, TEXTS, seeds), .argument = "PATH[=DEST]",
     .help = "Copy a host file or tree into the draft", .topic = BN_TOPIC_SEEDS},
    {KEY("seed-config", NULL, SEEDS, PATH, seed_config), .argument = "FILE",
     .help = "Read seeds from FILE", .topic = BN_TOPIC_SEEDS},
    {KEY("seed-from", NULL, SEEDS, TEXT, seed_from), .argument = "DRAFT[:PATH]",
     .help = "Seed from another draft", .topic = BN_TOPIC_SEEDS},
    {KEY("seed-at", NULL, SEEDS, TEXT, seed_at), .argument = "N",
     .help = "Fork that draft as it was at checkpoint N", .topic = BN_TOPIC_SEEDS},

    {KEY("record", "history", MOUNT | RUN, SWITCH, record), .argument = NULL,
     .help = "Keep what is changed, so that `rewind` can bring it back", .topic = BN_TOPIC_HISTORY},
    {KEY("history-size", "history", MOUNT | RUN, SIZE, history_size), .argument = "SIZE",
     .help = "How much a history may hold", .topic = BN_TOPIC_HISTORY},
    {KEY("history-days", "history", MOUNT | RUN, NUMBER, history_days), .argument = "N",
     .help = "For how many days a history is kept", .max = 10000, .topic = BN_TOPIC_HISTORY},
    {KEY("checkpoint-pause", "history", MOUNT | RUN, NUMBER, checkpoint_pause),
     .argument = "MILLISECONDS", .help = "How long a pause in writing makes a checkpoint",
     .max = 86400000, .topic = BN_TOPIC_HISTORY},

    {KEY("from", "export", NO_FLAG, PATHS, export_dirs), .argument = "DIR",
     .help = "A directory to export from"},
    {KEY("max-bytes", "export", NO_FLAG, SIZE, export_max_bytes), .argument = "SIZE",
     .help = "The largest file to export", .min = 1},
    {0},
};

const BnKey *bn_key_find(const char *name)
{
    for (const BnKey *key = bn_keys; key->name; key++)
        if (strcmp(key->name, name) == 0)
            return key;
    return NULL;
}

bool bn_key_is_list(const BnKey *key)
{
    return key->type == BN_KEY_TEXTS || key->type == BN_KEY_PATHS || key->type == BN_KEY_ENV ||
           key->type == BN_KEY_HOSTS || key->type == BN_KEY_PORTS || key->type == BN_KEY_PATTERNS;
}
