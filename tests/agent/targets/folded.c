/* Two functions that the linker folds into one. */
extern volatile unsigned total;

void folded_rare(unsigned amount) {
    total += amount * 77;
}

void folded_common(unsigned amount) {
    total += amount * 77;
}
