-- Which DLLs does the program load as it runs, how long does each take, and who asks?
--
--   > sonde record -s libraries -- python.exe job.py
--   load_ns (libraries):
--       Sum     Mean  Count  Key
--   85.2 ms  85.2 ms      1  c:\python\dlls\_ctypes.pyd
--   43.0 ms  43.0 ms      1  c:\python\dlls\_ssl.pyd
--
-- A load's time includes the DLLs it depends on and their initialisers.
local delayed = {} ---@type table<string, boolean?> this thread's delay loads that are under way and not yet counted

---@param call Call
---@param name string
---@param status integer? nil for a failure of unknown cause
local function loaded(call, name, status)
  sum("load_ns", call.duration, name)
  count("loaded_by", name, stack())
  if not status or i32(status) < 0 then count("failures", name, status and hex(status) or "(delay load)") end
  emit("load", { name = name, duration_ns = call.duration, status = status and hex(status), stack = stack() })
end

on_leave("ntdll!LdrLoadDll", function(call)
  local name = (cast("UNICODE_STRING", call.arg2) or "(unreadable)"):lower()
  delayed[name] = nil
  loaded(call, name, u32(call.raw_result))
end)

-- A delay-loaded DLL is loaded on the first call of one of its functions, and Windows does that without
-- LdrLoadDll. The descriptor has the offsets of the DLL's name and of its handle, which is 0 until then.
local RESOLVE = "ntdll!LdrResolveDelayLoadedAPI"

---@param call Call
---@return boolean
local function has_handle(call)
  return read("pointer", call.arg0 + (read("u32", call.arg1 + 8) or 0)) ~= 0
end

on_enter(RESOLVE, function(call)
  if has_handle(call) then return end
  call.saved.name = (text(call.arg0 + (read("u32", call.arg1 + 4) or 0)) or "(unreadable)"):lower()
  delayed[call.saved.name] = true
end)

on_leave(RESOLVE, function(call)
  local name = call.saved.name
  if not name or not delayed[name] then return end
  delayed[name] = nil
  loaded(call, name, has_handle(call) and 0 or nil)
end)
