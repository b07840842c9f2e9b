# What a program needs to run under ThreadSanitizer; see glib.c and fork.c.
wraps = []
foreach name : ['g_mutex_lock', 'g_mutex_trylock', 'g_mutex_unlock', 'g_cond_wait',
                'g_cond_wait_until', 'g_atomic_rc_box_release_full', 'fork', 'vfork']
  wraps += '-Wl,--wrap=' + name
endforeach
tsan_dep = declare_dependency(sources: files('glib.c', 'fork.c'), link_args: wraps)
