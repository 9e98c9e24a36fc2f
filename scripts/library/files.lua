-- Which files does the program open, how often, for how many bytes, and who asks?
--
--   > sonde record -s files -- level_loader.exe
--   opened_by (files):
--   Count  Key                              Stack
--     600  C:\demo\level_data\settings.ini  open_or_exit (level_loader.c:35) < read_setting
--
-- Every API that opens a file ends in one of two system calls, so each open counts once.
-- An overlapped transfer gets its size when the program collects it; `pending` has those it did not.
local open_files = shared("open files") ---@type table<integer, OpenFile?>
local spellings = shared("spellings") ---@type table<string, string?> the first of each path, by its lower case
local transfers = shared("transfers") ---@type table<integer, Transfer?> by their IO_STATUS_BLOCK
local claims = shared("claims") ---@type table<integer, integer?> how many threads have come to count each
local signals = shared("signals") ---@type table<integer, integer?> the status block for which a handle is set

local PENDING, FIRST_ERROR, THIS_PROCESS = 0x103, 0xC0000000, -1

---@class OpenFile
---@field path string
---@field [string] integer what it has added to each aggregate

---@class Side one file's part in a transfer
---@field name string the aggregate
---@field handle integer
---@field path string

---@class Transfer
---@field signal integer the handle that is set when it ends
---@field most integer the bytes that were asked for
---@field [integer] Side

---@param address integer?
---@param offset integer
---@return integer
local function pointer_at(address, offset)
  return read("pointer", (address or 0) + offset) or 0
end

-- Windows ignores the two lowest bits of a handle, and programs keep flags in them.
---@param handle integer
---@return integer
local function untagged(handle)
  return handle & ~3
end

-- A relative path comes with the handle of the current folder, which is opened before any probe is in place.
-- The TEB leads to the PEB, and that to the process's parameters, which have the folder's name and handle.
---@param handle integer
---@return string
local function folder_name(handle)
  local parameters = pointer_at(pointer_at(teb(), 0x60), 0x20)
  if untagged(pointer_at(parameters, 0x48)) == handle then return cast("UNICODE_STRING", parameters + 0x38) end
  local folder = open_files[handle]
  return folder and folder.path or "(folder " .. hex(handle) .. ", not seen opened)"
end

---@param address integer
---@return string
local function path_of(address)
  local attributes = cast("OBJECT_ATTRIBUTES", address)
  if not attributes then return "(unreadable)" end
  local path, folder = attributes.ObjectName or "", untagged(attributes.RootDirectory or 0)
  if folder == 0 then
    path = path:gsub("^\\%?%?\\UNC\\", "\\\\"):gsub("^\\%?%?\\", "")
  elseif path == "" then
    path = folder_name(folder)
  else
    path = folder_name(folder):gsub("\\$", "") .. "\\" .. path:gsub("^\\", "")
  end
  local lower = path:lower()
  local first = spellings[lower]
  if not first then spellings[lower] = path end
  return first or path
end

---@param handle integer
---@return OpenFile
local function file_of(handle)
  return open_files[handle] or { path = "(handle " .. hex(handle) .. ", not seen opened)" }
end

-- Keeps one growing value for each open, so that a count is always a number of opens.
---@param file OpenFile
---@param name string
---@param amount integer
local function grow(file, name, amount)
  if file[name] then subtract(name, file[name], file.path) end
  file[name] = (file[name] or 0) + amount
  sum(name, file[name], file.path)
end

on_leave("ntdll!NtCreateFile", "ntdll!NtOpenFile", function(call)
  local file = { path = path_of(call.arg2) }
  count("opens", file.path)
  count("opened_by", file.path, stack())
  grow(file, "time_ns", call.duration)
  if i32(call.raw_result) < 0 then
    count("failures", file.path, hex(u32(call.raw_result)))
  else
    open_files[pointer_at(call.arg0, 0)] = file
  end
end)

-- Adds to one aggregate of a side's file, whose handle may have been closed by now.
---@param side Side
---@param name string
---@param amount integer
local function grow_side(side, name, amount)
  local file = file_of(side.handle)
  local is_open = file.path == side.path
  grow(is_open and file or { path = side.path }, name, amount)
  if is_open then open_files[side.handle] = file end
end

-- A warning, such as that a pipe's message was cut, still comes with bytes.
---@param transfer Transfer
---@param status integer
---@param block integer
local function add_bytes(transfer, status, block)
  if status >= FIRST_ERROR then return end
  for _, side in ipairs(transfer) do grow_side(side, side.name, pointer_at(block, 8)) end
end

-- Counts a transfer that may have ended on another thread. Only call it while the program still has the block.
---@param block integer
---@param status integer? if the block does not have it
local function collect(block, status)
  local transfer = transfers[block]
  status = status or transfer and read("u32", block)
  if not transfer or not status or status == PENDING then return end
  -- More than was asked for means that the program has put the block to another use.
  local is_reused = status < FIRST_ERROR and math.ult(transfer.most, pointer_at(block, 8))
  if is_reused or add(claims, block) > 1 then return end
  transfers[block] = nil
  if signals[transfer.signal] == block then signals[transfer.signal] = nil end
  subtract("pending", 1, transfer[1].path)
  add_bytes(transfer, status, block)
end

---@param transfer Transfer
---@param block integer
local function note(transfer, block)
  claims[block] = nil
  transfers[block] = transfer
  sum("pending", 1, transfer[1].path)
end

-- Another thread can collect a transfer before its call has returned, so such a one is noted as the call begins.
---@param call Call
---@param block integer
---@param size integer
---@param event integer
---@param has_context boolean whether it can end in a completion port or routine
---@param ... Side
local function begin_transfer(call, block, size, event, has_context, ...)
  local saved = call.saved
  saved.transfer, saved.block = { signal = untagged(event ~= 0 and event or call.arg0), most = u32(size), ... }, block
  saved.was_marked, saved.is_noted = read("u32", block) == PENDING, event ~= 0 or has_context
  if saved.is_noted then note(saved.transfer, block) end
end

---@param call Call
local function end_transfer(call)
  local saved, status = call.saved, u32(call.raw_result)
  local transfer, block = saved.transfer, saved.block
  if not transfer then return end
  for _, side in ipairs(transfer) do grow_side(side, "time_ns", call.duration) end
  if status == PENDING then
    if not saved.is_noted then note(transfer, block) end
    signals[transfer.signal] = block
    -- A block that was not marked as pending before the call may still hold the outcome of an earlier one.
    if saved.was_marked then collect(block) end
  elseif saved.is_noted then
    collect(block, status)
  else
    add_bytes(transfer, status, block)
  end
end

---@param name string
---@param handle integer
---@return Side
local function side_of(name, handle)
  return { name = name, handle = untagged(handle), path = file_of(untagged(handle)).path }
end

local READS = { "ntdll!NtReadFile", "ntdll!NtReadFileScatter" }
local WRITES = { "ntdll!NtWriteFile", "ntdll!NtWriteFileGather" }
local COPIES = "?ntdll!NtCopyFileChunk" -- CopyFile's way since Windows 11

on_enter(READS, function(call)
  begin_transfer(call, call.arg4, call.arg6, call.arg1, call.arg2 | call.arg3 ~= 0, side_of("read_bytes", call.arg0))
end)
on_enter(WRITES, function(call)
  begin_transfer(call, call.arg4, call.arg6, call.arg1, call.arg2 | call.arg3 ~= 0, side_of("written_bytes", call.arg0))
end)
on_enter(COPIES, function(call)
  begin_transfer(call, call.arg3, call.arg4, call.arg2, false,
    side_of("read_bytes", call.arg0), side_of("written_bytes", call.arg1))
end)
on_leave(READS, WRITES, COPIES, end_transfer)

on_leave("kernelbase!GetOverlappedResult", "kernelbase!GetOverlappedResultEx", function(call) collect(call.arg1) end)

---@param handle integer
local function waited_for(handle)
  local block = signals[untagged(handle)]
  if block then collect(block) end
end

on_leave("ntdll!NtWaitForSingleObject", function(call) waited_for(call.arg0) end)
on_leave("ntdll!NtWaitForMultipleObjects", function(call)
  for i = 0, math.min(u32(call.arg0), 64) - 1 do waited_for(pointer_at(call.arg1, 8 * i)) end
end)

-- A completion packet has 32 bytes, and the address of its status block is the second word.
on_leave("ntdll!NtRemoveIoCompletion", function(call)
  if i32(call.raw_result) == 0 then collect(pointer_at(call.arg2, 0)) end
end)
on_leave("ntdll!NtRemoveIoCompletionEx", "?ntdll!NtWaitForWorkViaWorkerFactory", function(call)
  local packets = i32(call.raw_result) == 0 and read("u32", call.arg3) or 0
  for i = 0, math.min(packets, u32(call.arg2)) - 1 do collect(pointer_at(call.arg1, 32 * i + 8)) end
end)

local DUPLICATE = "ntdll!NtDuplicateObject"
on_enter(DUPLICATE, function(call)
  local CLOSE_SOURCE = 1
  if call.arg0 ~= THIS_PROCESS then return end
  call.saved.file = open_files[untagged(call.arg1)]
  if call.arg6 & CLOSE_SOURCE ~= 0 then open_files[untagged(call.arg1)] = nil end
end)
on_leave(DUPLICATE, function(call)
  if call.arg2 == THIS_PROCESS and i32(call.raw_result) >= 0 then
    open_files[pointer_at(call.arg3, 0)] = call.saved.file
  end
end)

on_enter("ntdll!NtClose", function(call)
  open_files[untagged(call.arg0)], signals[untagged(call.arg0)] = nil, nil
end)
