#include "fs/store/overlay/layout.h"

#include <string.h>

#include "fs/root/root.h"

/* Numbers become part of inode numbers. */
#define NUMBER_LIMIT (UINT64_C(1) << 36)

static guint origin_hash(const void *key)
{
    return g_int64_hash(&((const BnId *)key)->ino);
}

static gboolean origin_equal(const void *a, const void *b)
{
    const BnId *one = a;
    const BnId *other = b;

    return one->ino == other->ino && one->dev == other->dev;
}

static void name_free(void *key)
{
    g_free(bn_slot_name_of(key));
}

static void note_free(void *data)
{
    BnNote *note = data;

    g_free(note->note);
    g_free(note);
}

static void slot_free(void *data)
{
    BnSlot *slot = data;

    if (slot->dir)
        g_hash_table_unref(slot->dir->names);
    g_free(slot->dir);
    g_free(slot->source);
    g_free(slot);
}

static BnSlot *slot_add(BnLayout *layout, uint64_t number, mode_t mode)
{
    BnSlot *slot = g_new0(BnSlot, 1);

    slot->number = number;
    slot->mode = (uint16_t)mode;
    if (S_ISDIR(mode)) {
        slot->dir = g_new0(BnSlotDir, 1);
        slot->dir->names = g_hash_table_new_full(g_str_hash, g_str_equal, name_free, NULL);
    }
    g_hash_table_add(layout->slots, slot);
    layout->next = MAX(layout->next, number + 1);
    return slot;
}

BnLayout *bn_layout_new(void)
{
    BnLayout *layout = g_new0(BnLayout, 1);

    layout->slots = g_hash_table_new_full(g_int64_hash, g_int64_equal, slot_free, NULL);
    layout->origins = g_hash_table_new(origin_hash, origin_equal);
    layout->notes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, note_free);
    layout->loose = g_ptr_array_new();
    layout->root = slot_add(layout, BN_ROOT_SLOT, S_IFDIR | S_IRWXU);
    layout->root->names = 1;
    return layout;
}

void bn_layout_free(BnLayout *layout)
{
    if (!layout)
        return;
    g_ptr_array_unref(layout->loose);
    g_hash_table_unref(layout->notes);
    g_hash_table_unref(layout->origins);
    g_hash_table_unref(layout->slots);
    g_free(layout);
}

BnSlot *bn_layout_slot(const BnLayout *layout, uint64_t number)
{
    return g_hash_table_lookup(layout->slots, &number);
}

BnSlotName *bn_slot_find(const BnSlot *dir, const char *name)
{
    void *key = g_hash_table_lookup(dir->dir->names, name);

    return key ? bn_slot_name_of(key) : NULL;
}

BnRecord bn_slot_record(const BnSlot *slot)
{
    return (BnRecord){
        .kind = BN_RECORD_NODE,
        .number = slot->number,
        .mode = slot->mode,
        .flags = slot->flags,
        .source = slot->source,
        .origin = slot->origin,
        .links = slot->links,
        .uid = slot->uid,
        .gid = slot->gid,
    };
}

static void forget_origin(BnLayout *layout, BnSlot *slot)
{
    if (g_hash_table_lookup(layout->origins, &slot->origin) == slot)
        g_hash_table_remove(layout->origins, &slot->origin);
}

static bool play_node(BnLayout *layout, const BnRecord *record)
{
    BnSlot *slot = bn_layout_slot(layout, record->number);

    if (record->number == 0 || record->number >= NUMBER_LIMIT || record->mode > UINT16_MAX ||
        record->flags >= BN_NODE_FOREIGN * 2 || record->links > UINT32_MAX ||
        (S_ISDIR(record->mode) && (record->links > 0 || (record->flags & BN_NODE_ORIGIN))) ||
        (slot && ((slot->mode ^ record->mode) & S_IFMT)))
        return false;
    if (!slot)
        slot = slot_add(layout, record->number, (mode_t)record->mode);

    forget_origin(layout, slot);
    g_free(slot->source);
    slot->source = g_strdup(record->source);
    slot->mode = (uint16_t)record->mode;
    slot->flags = (uint16_t)record->flags;
    slot->origin = record->origin;
    slot->links = (uint32_t)record->links;
    slot->uid = (uint32_t)record->uid;
    slot->gid = (uint32_t)record->gid;
    if (slot->flags & BN_NODE_ORIGIN)
        g_hash_table_replace(layout->origins, &slot->origin, slot);
    g_ptr_array_add(layout->loose, slot);
    return true;
}

static void unname(BnLayout *layout, BnSlot *dir, const BnSlotName *name)
{
    layout->name_count--;
    if (!name->slot)
        return;
    name->slot->names--;
    if (name->slot->dir) {
        dir->dir->subdirs--;
        name->slot->dir->parent = NULL;
    }
    g_ptr_array_add(layout->loose, name->slot);
}

static bool is_within(const BnSlot *dir, const BnSlot *ancestor)
{
    while (dir && dir != ancestor)
        dir = dir->dir->parent;
    return dir != NULL;
}

static bool play_name(BnLayout *layout, const BnRecord *record)
{
    BnSlot *dir = bn_layout_slot(layout, record->dir);
    BnSlot *slot = bn_layout_slot(layout, record->number);

    if (!dir || !dir->dir || !record->name || bn_name_check(record->name) < 0)
        return false;

    BnSlotName *name = bn_slot_find(dir, record->name);
    if (name) {
        unname(layout, dir, name);
        g_hash_table_remove(dir->dir->names, record->name);
    }
    /* A directory has one name, so it loses the old one first; and none beneath itself. */
    if (slot ? slot->dir && (slot->names > 0 || is_within(dir, slot)) : record->number != 0)
        return false;
    if (!slot && !record->covers)
        return true;

    size_t size = strlen(record->name) + 1;
    name = g_malloc(sizeof *name + size);
    name->slot = slot;
    name->covers = record->covers != 0;
    memcpy(name->name, record->name, size);
    g_hash_table_add(dir->dir->names, name->name);
    layout->name_count++;
    if (slot)
        slot->names++;
    if (slot && slot->dir) {
        slot->dir->parent = dir;
        dir->dir->subdirs++;
    }
    return true;
}

static bool play_note(BnLayout *layout, const BnRecord *record)
{
    if (!record->path)
        return false;
    if (!record->covers && !record->note) {
        g_hash_table_remove(layout->notes, record->path);
        return true;
    }
    BnNote *note = g_new(BnNote, 1);
    *note = (BnNote){.covered = record->covers != 0, .note = g_strdup(record->note)};
    g_hash_table_insert(layout->notes, g_strdup(record->path), note);
    return true;
}

static bool play(BnLayout *layout, const BnRecord *record)
{
    const BnSlot *dir;

    switch (record->kind) {
    case BN_RECORD_NODE:
        return play_node(layout, record);
    case BN_RECORD_NAME:
        return play_name(layout, record);
    case BN_RECORD_NOTE:
        return play_note(layout, record);
    case BN_RECORD_TIME:
        dir = bn_layout_slot(layout, record->dir);
        if (!dir || !dir->dir)
            return false;
        dir->dir->changed = record->time;
        return true;
    case BN_RECORD_NEXT:
        layout->next = MAX(layout->next, record->number);
        return record->number <= NUMBER_LIMIT;
    }
    return false;
}

static void reap(BnLayout *layout, GArray *dropped)
{
    g_autoptr(GPtrArray) dead = NULL;

    for (guint i = 0; i < layout->loose->len; i++) {
        BnSlot *slot = layout->loose->pdata[i];
        if (slot->names > 0 || slot->links > 0 || !g_hash_table_steal(layout->slots, slot))
            continue;
        if (!dead)
            dead = g_ptr_array_new_with_free_func(slot_free);
        g_ptr_array_add(dead, slot);
        forget_origin(layout, slot);
        if (dropped && (slot->flags & BN_NODE_STORED))
            g_array_append_vals(dropped, &(BnDropped){slot->number, slot->dir != NULL}, 1);
        if (!slot->dir)
            continue;

        GHashTableIter names;
        void *key;
        g_hash_table_iter_init(&names, slot->dir->names);
        while (g_hash_table_iter_next(&names, &key, NULL))
            unname(layout, slot, bn_slot_name_of(key));
    }
    g_ptr_array_set_size(layout->loose, 0);
}

bool bn_layout_play(BnLayout *layout, char *fields, GArray *dropped)
{
    while (*fields) {
        BnRecord record;
        if (!bn_record_parse(&fields, &record) || !play(layout, &record))
            return false;
    }
    reap(layout, dropped);
    return true;
}

static bool play_line(char *fields, void *layout)
{
    return bn_layout_play(layout, fields, NULL);
}

BnLayout *bn_layout_replay(const char *bytes, size_t size, size_t *length)
{
    g_autoptr(BnLayout) layout = bn_layout_new();

    return bn_lines_read(bytes, size, play_line, layout, length) ? g_steal_pointer(&layout) : NULL;
}

/* One line: `slot`, if there is one, and then `record`. */
static void dump_line(GString *out, const BnSlot *slot, const BnRecord *record)
{
    size_t start = bn_line_begin(out);

    if (slot) {
        BnRecord node = bn_slot_record(slot);
        bn_record_format(out, &node);
    }
    if (slot && slot->dir && slot->dir->changed)
        bn_record_format(
            out,
            &(BnRecord){.kind = BN_RECORD_TIME, .dir = slot->number, .time = slot->dir->changed});
    if (record)
        bn_record_format(out, record);
    bn_line_end(out, start);
}

static void dump_names(const BnLayout *layout, GString *out)
{
    g_autoptr(GPtrArray) dirs = g_ptr_array_new();

    g_ptr_array_add(dirs, layout->root);
    for (guint i = 0; i < dirs->len; i++) {
        const BnSlot *dir = dirs->pdata[i];
        GHashTableIter names;
        void *key;
        g_hash_table_iter_init(&names, dir->dir->names);
        while (g_hash_table_iter_next(&names, &key, NULL)) {
            const BnSlotName *name = bn_slot_name_of(key);
            const BnRecord record = {
                .kind = BN_RECORD_NAME,
                .dir = dir->number,
                .name = name->name,
                .number = name->slot ? name->slot->number : 0,
                .covers = name->covers,
            };
            dump_line(out, name->slot, &record);
            if (name->slot && name->slot->dir)
                g_ptr_array_add(dirs, name->slot);
        }
    }
}

void bn_layout_dump(const BnLayout *layout, GString *out)
{
    GHashTableIter each;
    void *key;
    void *value;

    dump_line(out, layout->root, &(BnRecord){.kind = BN_RECORD_NEXT, .number = layout->next});
    dump_names(layout, out);

    g_hash_table_iter_init(&each, layout->origins);
    while (g_hash_table_iter_next(&each, NULL, &value)) {
        const BnSlot *slot = value;
        if (slot->names == 0)
            dump_line(out, slot, NULL);
    }
    g_hash_table_iter_init(&each, layout->notes);
    while (g_hash_table_iter_next(&each, &key, &value)) {
        const BnNote *note = value;
        const BnRecord record = {
            .kind = BN_RECORD_NOTE, .path = key, .covers = note->covered, .note = note->note};
        dump_line(out, NULL, &record);
    }
}
