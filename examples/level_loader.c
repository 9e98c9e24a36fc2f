/* Loads a game level of 600 assets, and is slower than it should be. It writes its data files to
 * level_data\ in the current folder and removes them when it is done. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

/* In a real program these functions would be too large, or too far apart, to be inlined. */
#define SEPARATE __attribute__((noinline))

enum { ASSET_COUNT = 600, PACK_COUNT = 4, SETTING_COUNT = 1500, PACK_SIZE = 16384 };

typedef enum { ASSET_MESH, ASSET_TEXTURE, ASSET_SOUND } AssetKind;

typedef struct {
    char name[32];
    AssetKind kind;
    int size;
} Asset;

static const wchar_t settings_path[] = L"level_data\\settings.ini";
/* The settings are written and removed under this name, so that only the 600 reads create a handle by theirs.
 */
static const wchar_t spare_path[] = L"level_data\\settings.new";
static uint8_t packs[PACK_COUNT][PACK_SIZE];

static const wchar_t *pack_path(int index) {
    static wchar_t path[64];
    swprintf(path, sizeof path / sizeof *path, L"level_data\\pack%d.bin", index);
    return path;
}

/* With _wfopen, which every C runtime passes on to CreateFileW. msvcrt's fopen uses CreateFileA. */
static FILE *open_or_exit(const wchar_t *path, const wchar_t *mode) {
    FILE *file = _wfopen(path, mode);
    if (!file) {
        _wperror(path);
        exit(1);
    }
    return file;
}

SEPARATE static void install_data(void) {
    CreateDirectoryA("level_data", NULL);
    FILE *file = open_or_exit(spare_path, L"wb");
    for (int i = 0; i < SETTING_COUNT; i++) {
        fprintf(file, "option_%d=%d\n", i, i % 7);
    }
    fputs("quality=3\n", file);
    fclose(file);
    MoveFileExW(spare_path, settings_path, MOVEFILE_REPLACE_EXISTING);
    for (int i = 0; i < PACK_COUNT; i++) {
        file = open_or_exit(pack_path(i), L"wb");
        for (int byte = 0; byte < PACK_SIZE; byte++) {
            fputc(byte * (i + 3), file);
        }
        fclose(file);
    }
}

SEPARATE static void remove_data(void) {
    for (int i = 0; i < PACK_COUNT; i++) {
        _wremove(pack_path(i));
    }
    MoveFileExW(settings_path, spare_path, MOVEFILE_REPLACE_EXISTING);
    _wremove(spare_path);
    RemoveDirectoryA("level_data");
}

SEPARATE static void load_pack(int index) {
    FILE *file = open_or_exit(pack_path(index), L"rb");
    fread(packs[index], 1, PACK_SIZE, file);
    fclose(file);
}

SEPARATE int read_setting(const char *key) {
    FILE *file = open_or_exit(settings_path, L"rb");
    char line[80];
    char name[64];
    int value = 0;
    while (fgets(line, sizeof line, file)) {
        if (sscanf(line, "%63[^=]=%d", name, &value) == 2 && strcmp(name, key) == 0) {
            break;
        }
    }
    fclose(file);
    return value;
}

SEPARATE uint32_t decode(const uint8_t *bytes, int size, int quality) {
    uint32_t checksum = 0;
    for (int pass = 0; pass < quality * 4; pass++) {
        for (int i = 0; i < size; i++) {
            checksum = (checksum ^ bytes[i]) * 16777619u;
        }
    }
    return checksum;
}

SEPARATE uint32_t load_asset(const Asset *asset, int pack) {
    int quality = read_setting("quality");
    return decode(packs[pack], asset->size, quality) + asset->kind;
}

SEPARATE static uint32_t load_level(void) {
    static const char *const extensions[] = {"mesh", "png", "wav"};
    uint32_t checksum = 0;
    for (int i = 0; i < PACK_COUNT; i++) {
        load_pack(i);
    }
    for (int i = 0; i < ASSET_COUNT; i++) {
        Asset asset = {.kind = (AssetKind)(i % 3),
                       .size = i % 3 == ASSET_TEXTURE ? PACK_SIZE : PACK_SIZE / 8};
        snprintf(asset.name, sizeof asset.name, "asset%03d.%s", i, extensions[asset.kind]);
        checksum += load_asset(&asset, i % PACK_COUNT);
    }
    return checksum;
}

int main(void) {
    install_data();
    printf("loaded %d assets, checksum %08x\n", ASSET_COUNT, load_level());
    remove_data();
    return 0;
}
