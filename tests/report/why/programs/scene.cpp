/* Virtual calls on a scene in which one shader, three smart pointers from the node, is slow. */
#include "planted.h"

#include <memory>
#include <string>
#include <vector>

struct Shader {
    std::string name;
    std::vector<uint32_t> program;
};

struct Material {
    float roughness;
    std::shared_ptr<Shader> shader;
};

struct Node {
    virtual ~Node() = default;
    virtual uint32_t draw(uint32_t frame) const = 0;
    std::shared_ptr<Material> material;
};

static uint32_t run(const Shader &shader, uint32_t state) {
    for (uint32_t step : shader.program) {
        state = churn(state + step, shader.name[0] == 'g' ? 4000 : 100);
    }
    return state;
}

struct Mesh : Node {
    SEPARATE uint32_t draw(uint32_t frame) const override {
        return run(*material->shader, frame);
    }
};

struct Sprite : Node {
    SEPARATE uint32_t draw(uint32_t frame) const override {
        return churn(frame, 4000);
    }
};

int main() {
    std::vector<std::shared_ptr<Shader>> shaders;
    for (const char *name : {"wood", "steel", "skin", "cloth", "glass", "water", "stone", "leaf"}) {
        shaders.push_back(std::make_shared<Shader>(Shader{name, std::vector<uint32_t>(50, 7)}));
    }
    std::vector<std::unique_ptr<Node>> nodes;
    for (uint32_t i = 0; i < 300; i++) {
        nodes.push_back(i % 3 ? std::unique_ptr<Node>(new Mesh) : std::unique_ptr<Node>(new Sprite));
        nodes.back()->material = std::make_shared<Material>(Material{(float)i, shaders[pick(i, 8)]});
    }
    LONG64 glass = 0;
    uint32_t sum = 0;
    for (int frame = 0; frame < 60; frame++) {
        for (size_t i = 0; i < nodes.size(); i++) {
            TIMED(glass, i % 3 && nodes[i]->material->shader == shaders[4], sum += nodes[i]->draw(sum));
        }
    }
    printf("%u\n", sum);
    planted("value", "glass", glass);
}
