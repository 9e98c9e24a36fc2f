---@meta
-- The types of what Sonde gives a Lua script, for lua-language-server. docs/scripts.md describes it all.

---@class Call
---@field args table<string|integer, any>
---@field arg0 integer
---@field arg1 integer
---@field arg2 integer
---@field arg3 integer
---@field arg4 integer
---@field arg5 integer
---@field arg6 integer
---@field arg7 integer
---@field arg8 integer
---@field arg9 integer
---@field arg10 integer
---@field arg11 integer
---@field arg12 integer
---@field arg13 integer
---@field arg14 integer
---@field arg15 integer
---@field return_address integer
---@field xmm0 number
---@field xmm1 number
---@field xmm2 number
---@field xmm3 number
---@field has_types boolean
---@field name string
---@field module string
---@field tid integer
---@field last_error integer
---@field saved table
---@field result any
---@field raw_result integer
---@field duration integer
---@field unwound boolean

---@class Stack
---@alias Handler fun(call: Call)
---@alias Probes string|string[]
---@alias Address integer|userdata|nil

---@type fun(handler: fun())
on_begin = nil
---@type fun(probes: Probes, ...: Probes|Handler)
on_enter = nil
---@type fun(probes: Probes, ...: Probes|Handler)
on_leave = nil
---@type fun(handler: Handler)
on_exception = nil
---@type fun(handler: fun())
on_end = nil

---@type fun(depth?: integer): Stack?
stack = nil
---@type fun(): Stack?
caller = nil
---@type fun(): integer
now = nil
---@type fun(): integer
teb = nil

---@type table<string, any>
globals = {}
---@type fun(type: string, address: Address): any
cast = nil
---@type fun(value: Address): integer
address = nil
---@type fun(struct: userdata, field: string): integer?
raw = nil
---@type fun(address: Address|string, length?: integer): string?
text = nil
---@type fun(address: Address|string, length?: integer): string?
wide = nil
---@type fun(address: Address, size: integer): string?
bytes = nil

---@param type "i8"|"u8"|"i16"|"u16"|"i32"|"u32"|"i64"|"u64"|"pointer"
---@param address Address
---@return integer?
---@overload fun(type: "float"|"double", address: Address): number?
function read(type, address) end

---@type fun(number: integer): integer
i32 = nil
---@type fun(number: integer): integer
u32 = nil
---@type fun(number: integer): string
hex = nil

---@type fun(name: string, ...: any)
count = nil
---@alias Aggregator fun(name: string, value: number, ...: any)
---@type Aggregator
sum = nil
---@type Aggregator
subtract = nil
---@type Aggregator
min = nil
---@type Aggregator
max = nil
---@type Aggregator
histogram = nil

---@type fun(name: string, fields?: table|userdata)
emit = nil
---@type fun(name: string): table
shared = nil
---@type fun(map: table, key: any, amount?: integer): integer
add = nil

---@generic T: string|number|boolean
---@param key string
---@param default T
---@return T
---@overload fun(key: string): string
function setting(key, default) end
