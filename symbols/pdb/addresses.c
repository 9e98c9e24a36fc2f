/* Between a PDB's section-and-offset addresses, the linker's RVAs and the image's. */
#include "symbols/pdb/pdb.h"

enum { SECTION_RVA_AT = 12, SECTION_IS_COMDAT = 0x1000 };

uint32_t pdb_rva(const Pdb *pdb, uint16_t section, uint32_t offset) {
    if (section == 0) {
        return 0;
    }
    ByteReader header = br_at(pdb->sections, (section - 1u) * PE_SECTION_HEADER_SIZE + SECTION_RVA_AT);
    uint32_t start = br_u32(&header);
    return br_ok(&header) && offset <= UINT32_MAX - start ? start + offset : 0;
}

uint32_t pdb_read_rva(const Pdb *pdb, ByteReader *reader) {
    uint32_t offset = br_u32(reader);
    return pdb_rva(pdb, br_u16(reader), offset);
}

/* An OMAP table is pairs of addresses, sorted by the first. Each maps a run of bytes up to the next
 * pair; a target of 0 means that the run was removed. */
static uint32_t translate(ByteSpan table, uint32_t rva) {
    if (table.size == 0) {
        return rva;
    }
    uint32_t result = 0;
    size_t low = 0;
    size_t high = table.size / 8;
    while (rva && low < high) {
        size_t middle = (low + high) / 2;
        ByteReader pair = br_at(table, middle * 8);
        uint32_t from = br_u32(&pair);
        uint32_t to = br_u32(&pair);
        if (from <= rva) {
            result = to ? to + (rva - from) : 0;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return result;
}

uint32_t pdb_rva_to_image(const Pdb *pdb, uint32_t rva) {
    return translate(pdb->omap_to_image, rva);
}

uint32_t pdb_rva_from_image(const Pdb *pdb, uint32_t image_rva) {
    return translate(pdb->omap_to_linker, image_rva);
}

static PdbContribution contribution(Pdb *pdb, uint32_t index) {
    struct {
        uint16_t section, padding;
        uint32_t offset, size, characteristics;
        uint16_t unit;
    } entry;
    msf_copy(&pdb->msf, PDB_STREAM_DBI, pdb->contributions.offset + (uint64_t)index * pdb->contribution_size,
             &entry, sizeof entry);
    uint32_t rva = pdb_rva(pdb, entry.section, entry.offset);
    return (PdbContribution){rva || !entry.section ? rva : UINT32_MAX, entry.size, entry.unit,
                             entry.characteristics & SECTION_IS_COMDAT};
}

/* Linkers write them in order of address, so they are searched where they lie. */
bool pdb_contribution_at(Pdb *pdb, uint32_t rva, PdbContribution *found) {
    *found = pdb->last_contribution;
    if (rva - found->rva < found->size) {
        return true;
    }
    uint32_t low = 0;
    uint32_t high = pdb->contributions.size / pdb->contribution_size;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (contribution(pdb, middle).rva <= rva) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    *found = (PdbContribution){0};
    while (low > 0 && found->size == 0) {
        *found = contribution(pdb, --low);
    }
    pdb->last_contribution = *found;
    return rva - found->rva < found->size;
}
