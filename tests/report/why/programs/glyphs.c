/* A short run, which rasterises the same few glyphs into a buffer again and again. */
#include "planted.h"

typedef struct {
    uint32_t rows[8];
} Bitmap;

SEPARATE void rasterise(int glyph, int points, Bitmap *bitmap) {
    for (int row = 0; row < 8; row++) {
        bitmap->rows[row] = churn((uint32_t)(glyph * points + row), 2500);
    }
}

SEPARATE uint32_t blend(const Bitmap *bitmap, uint32_t position) {
    return churn(bitmap->rows[position % 8] + position, 8000);
}

int main(void) {
    LONG64 rasterising = 0;
    uint32_t sum = 0;
    for (uint32_t position = 0; position < 6000; position++) {
        Bitmap bitmap;
        TIMED(rasterising, 1, rasterise('a' + pick(position, 26), position % 9 ? 12 : 18, &bitmap));
        sum += blend(&bitmap, position);
    }
    printf("%u\n", sum);
    planted("repeated", "rasterise", rasterising);
    return 0;
}
