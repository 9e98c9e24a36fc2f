-- Which registry keys and values does the program use, how often, and which are missing?
--
--   > sonde record -s registry -- python.exe job.py
--   reads (registry):
--   Count  Key
--      27  HKCU\Software\ZzTest\v

local open_keys = shared("open keys") ---@type table<integer, string?>

-- The root keys are opened once, perhaps before the recording began, so they are told by what
-- this thread last asked Win32 for. Any other key that was open by then has no known name.
local ROOTS = { [0x80000000] = "HKCR", [0x80000001] = "HKCU", [0x80000002] = "HKLM", [0x80000003] = "HKU" }
local WIN32 = { "kernelbase!RegOpenKeyEx*", "kernelbase!RegCreateKeyEx*" }
local root ---@type string?
on_enter(WIN32, function(call) root = ROOTS[u32(call.arg0)] end)
on_leave(WIN32, function() root = nil end)

-- Win32 marks the keys under HKCR by setting a low bit of the handle, which the kernel ignores.
local UNTAGGED = ~3

---@param handle integer
---@return string
local function key_name(handle)
  return open_keys[handle & UNTAGGED] or root or "(unknown key)"
end

---@param path string
---@return string
local function short(path)
  return (path:gsub("^\\[Rr]%a+\\[Mm]%a+", "HKLM"):gsub("^\\[Rr]%a+\\[Uu]%a+", "HKU"))
end

on_leave("ntdll!NtOpenKey", "ntdll!NtOpenKeyEx", "ntdll!NtCreateKey", function(call)
  local attributes = cast("OBJECT_ATTRIBUTES", call.arg2) or {}
  local parent, path = attributes.RootDirectory or 0, attributes.ObjectName or ""
  path = parent == 0 and short(path) or key_name(parent) .. (path == "" and "" or "\\" .. path)
  count("opens", path)
  if i32(call.raw_result) < 0 then
    count("missing", path)
  else
    open_keys[read("pointer", call.arg0) or 0] = path
  end
end)

on_leave("ntdll!NtQueryValueKey", "ntdll!NtSetValueKey", function(call)
  local NOT_FOUND = 0xC0000034
  local value = key_name(call.arg0) .. "\\" .. (cast("UNICODE_STRING", call.arg1) or "")
  count(call.name:find("Query") and "reads" or "writes", value)
  sum("time_ns", call.duration, stack())
  if u32(call.raw_result) == NOT_FOUND then count("missing", value) end
end)

on_enter("ntdll!NtClose", function(call) open_keys[call.arg0 & UNTAGGED] = nil end)
