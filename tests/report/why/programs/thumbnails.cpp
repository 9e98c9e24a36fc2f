/* A pool of threads, with one slow image format and a palette that is worked out again for every image. */
#include "planted.h"

#include <memory>
#include <string>

enum class Format : uint8_t { Png, Jpeg, Gif, Webp, Bmp, Tiff, Icon, Targa };

struct Header {
    Format format;
    int width;
};

struct Image {
    std::string name;
    std::unique_ptr<Header> header;
    uint32_t decode() const;
};

static LONG64 slow_format, palettes;
static volatile LONG sum;

SEPARATE uint32_t Image::decode() const {
    return churn((uint32_t)header->width, header->format == Format::Tiff ? 600000 : 12000);
}

SEPARATE uint32_t build_palette(int colours) {
    return churn((uint32_t)colours, 50000);
}

static DWORD WINAPI work(void *index) {
    for (uint32_t i = (uint32_t)(uintptr_t)index; i < 9000; i += 2) {
        Image image{"photo" + std::to_string(i),
                    std::make_unique<Header>(Header{(Format)pick(i, 8), (int)i})};
        uint32_t pixels = 0;
        TIMED(slow_format, image.header->format == Format::Tiff, pixels += image.decode());
        TIMED(palettes, true, pixels += build_palette(16 << pick(i + 1, 4)));
        InterlockedAdd(&sum, (LONG)(pixels & 0xFF));
    }
    return 0;
}

int main() {
    run_threads(work, work, 2);
    printf("%ld\n", sum);
    planted("value", "Tiff", slow_format);
    planted("repeated", "build_palette", palettes);
}
